# dist.sh runs this in the folder that it has staged.
name: thrum
version: ${VERSION}
arch: ${ARCH}
maintainer: The Thrum project
description: Finds the capacity that a Hadoop YARN cluster wastes
license: Apache-2.0
section: admin
contents:
  - {src: thrum, dst: /usr/bin/thrum}
  - {src: deploy/package/thrum.service, dst: /usr/lib/systemd/system/thrum.service}
  - {src: deploy/package/thrum.yml, dst: /etc/thrum/thrum.yml, type: config|noreplace, file_info: {mode: 0640, group: thrum}}
  - {src: completion/thrum.bash, dst: /usr/share/bash-completion/completions/thrum}
  - {src: completion/thrum.zsh, dst: /usr/share/zsh/site-functions/_thrum}
  - {src: completion/thrum.fish, dst: /usr/share/fish/vendor_completions.d/thrum.fish}
  - {src: docs, dst: /usr/share/doc/thrum/docs, type: tree}
  - {src: deploy, dst: /usr/share/doc/thrum/deploy, type: tree}
  - {src: "*.md", dst: /usr/share/doc/thrum/}
  - {src: LICENSE, dst: /usr/share/doc/thrum/LICENSE}
scripts:
  preinstall: deploy/package/before-install.sh
  postinstall: deploy/package/after-install.sh
  preremove: deploy/package/before-remove.sh
overrides:
  deb: {depends: [passwd], recommends: [postgresql]}
  rpm: {depends: [shadow-utils], recommends: [postgresql-server]}
