# Only a cluster's rm, or its hadoop_conf, is needed. docs/configuration.md has every key.
listen: 127.0.0.1:8470
poll: 30s

# With no database, Thrum runs a private PostgreSQL. A secret is a value, {file: PATH} or {env: NAME}.
# database: {file: database-dsn}

# Beyond loopback a login is needed: passwords, a single-sign-on proxy, or both.
# web_config: web.yml
# sso: {proxies: [10.0.0.5], admin_groups: [hadoop-ops]}
# admins: [ann]

# Nothing is mailed until smtp is set, and then only to the admins until to_owners is on.
public_url: https://thrum.example.com
reports:
  schedule: 0 8 * * MON
  least_gib_hours: 100
  admins: [ops@example.com]
  to_owners: off
  domain: example.com
  addresses:
    etl: data-platform@example.com
  opt_out: [carol]
  snooze:
    - job: erin root.etl month_end_close
      until: 2027-03-31
      reason: It is being rewritten.
  # smtp:
  #   server: mail.example.com:587
  #   from: Thrum <thrum@example.com>

retention:
  nodes: 7d
  samples: 35d
  applications: 397d
  rollups: 1096d

# docs/rules.md lists the thresholds.
rules:
  time-skew:
    ratio: 4
    least_seconds: 120
  long-wait: off

clusters:
  - name: production # stored data goes by this name
    # hadoop_conf: /etc/hadoop/conf
    rm: [http://rm1.example.com:8088, http://rm2.example.com:8088]
    mr_history: http://history.example.com:19888
    spark_history:
      - http://history.example.com:18080
      - http://history.example.com:18089
    tez_history: http://history.example.com:8188
    # Files are read before a server is asked.
    mr_logs: webhdfs://namenode.example.com:9870/mr-history/done
    node_metrics: on
    time_zone: Europe/Berlin
    # It must be allowed to view every application. docs/security.md has the other logins.
    hadoop_user: yarn
    # kerberos: {keytab: thrum.keytab}
    # ca_file: cluster-ca.pem
    history_requests: 2
    max_job_tasks: 50000
    allow_changes: off
    # What stagger may start later.
    movable:
      queues: [root.etl.backfill]
      jobs: ["airflow:weekly_export"]
    # The people behind service accounts and shared sessions.
    owners:
      etl: erin
    queue_owners:
      root.bi: bob
    # For chargeback.
    rates:
      gib_hour: 0.005
      vcore_hour: 0.04
      currency: EUR
    teams:
      data-platform:
        queues: [root.etl, root.streaming]
      analytics:
        lead: bob
        queues: [root.bi]
        owners: [carol]
