# Thrum on port 8470 and Grafana on 3000, both as the user admin, over TimescaleDB. Put these in deploy/.env:
#   THRUM_RM=http://rm.example.com:8088
#   DATABASE_PASSWORD=...
#   ADMIN_PASSWORD=...
#   ADMIN_PASSWORD_HASH='$2y$10$...'   (from: htpasswd -nBC 10 admin)
name: thrum
services:
  database:
    image: timescale/timescaledb:2.19.3-pg17-oss
    environment:
      POSTGRES_USER: thrum
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?}
      TIMESCALEDB_TELEMETRY: "off"
    shm_size: 1g
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, thrum]
      interval: 5s
      retries: 30
    restart: unless-stopped

  thrum:
    build: {context: .., dockerfile: deploy/Dockerfile, target: thrum}
    hostname: thrum # a new container then has the old one's lease
    command: [serve, --rm, "${THRUM_RM:?}", --listen, ":8470", --web-config, /etc/thrum/web.yml]
    environment:
      THRUM_DATABASE: postgres://thrum@database/thrum
      PGPASSWORD: ${DATABASE_PASSWORD:?}
    configs: [{source: web, target: /etc/thrum/web.yml}]
    volumes: [spool:/var/lib/thrum]
    ports: ["127.0.0.1:8470:8470"]
    cap_drop: [ALL]
    depends_on: {database: {condition: service_healthy}}
    restart: unless-stopped

  grafana:
    build: {context: .., dockerfile: deploy/Dockerfile, target: grafana}
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${ADMIN_PASSWORD:?}
      THRUM_PASSWORD: ${ADMIN_PASSWORD:?}
    configs: [{source: datasource, target: /etc/grafana/provisioning/datasources/thrum.yaml}]
    volumes: [grafana:/var/lib/grafana/data]
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [thrum]
    restart: unless-stopped

configs:
  web:
    content: |
      basic_auth_users: {admin: '${ADMIN_PASSWORD_HASH:?}'}
  datasource:
    content: |
      apiVersion: 1
      datasources:
        - name: Thrum
          type: thrum-yarn-datasource
          uid: thrum
          access: proxy
          url: http://thrum:8470
          basicAuth: true
          basicAuthUser: admin
          secureJsonData: {basicAuthPassword: $$THRUM_PASSWORD}

volumes: {database: {}, spool: {}, grafana: {}}
