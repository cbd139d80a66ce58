# /usr/share/doc/thrum/deploy/thrum.example.yml has more keys. Check this file with:
#   sudo -u thrum thrum doctor --config /etc/thrum/thrum.yml
clusters:
  - hadoop_conf: /etc/hadoop/conf
    # Where this machine has no such folder, give this in its place:
    # rm: http://rm.example.com:8088
    # spark_history: http://history.example.com:18080
    # time_zone: Europe/Berlin
    # kerberos: {keytab: /etc/thrum/thrum.keytab}
