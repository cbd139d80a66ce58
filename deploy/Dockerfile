# From the project's root: docker build -f deploy/Dockerfile -t thrum .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o /out/ ./cmd/thrum ./cmd/thrum-datasource

FROM node:22 AS plugin
WORKDIR /src
COPY dashboards dashboards
RUN cd dashboards/plugin && npm ci --no-audit --no-fund && npm run -s build

FROM grafana/grafana:12.3.0 AS grafana
ARG TARGETARCH
COPY --from=plugin /src/dashboards/plugin/dist /var/lib/grafana/plugins/thrum-yarn-datasource
COPY --from=build /out/thrum-datasource /var/lib/grafana/plugins/thrum-yarn-datasource/gpx_thrum_linux_$TARGETARCH
COPY deploy/grafana /etc/grafana/provisioning
ENV GF_PLUGINS_ALLOW_LOADING_UNSIGNED_PLUGINS=thrum-yarn-datasource
# The data has a folder of its own, so that its volume does not hide a newer plugin.
RUN mkdir /var/lib/grafana/data
ENV GF_PATHS_DATA=/var/lib/grafana/data

FROM debian:13-slim AS thrum
# PostgreSQL is for the demo, and for serve with no --database.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates postgresql-17 && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 8470 --user-group --create-home --home-dir /var/lib/thrum thrum
COPY --from=build /out/thrum /usr/bin/thrum
USER thrum
ENV XDG_DATA_HOME=/var/lib
VOLUME /var/lib/thrum
EXPOSE 8470
ENTRYPOINT ["thrum"]
