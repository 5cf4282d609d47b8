# A demo on one machine: docker compose -f deploy/compose.yaml up --build
# The dashboard is then at http://127.0.0.1:3000. `down --volumes` deletes all data.
name: linkcast

x-linkcast: &linkcast
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    LINKCAST_BROKERS: kafka:19092
  # A shell that is process 1 would ignore SIGTERM.
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      # Containers and the host know the broker by different names, so each has a listener.
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      # A topic made by accident would have the wrong retention.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # The defaults need three brokers.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      # The topics must last as long as linkcast's checkpoint of them.
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 15s
      start_period: 60s
      retries: 5

  # `run` exits if the edge topic is missing. Publishing a log without rows creates it.
  topic:
    <<: *linkcast
    entrypoint: [sh, -c, "echo src,dst,ts | linkcast publish -"]
    depends_on:
      kafka: { condition: service_healthy }

  linkcast:
    <<: *linkcast
    restart: unless-stopped
    # The last cycle and checkpoint take up to 25 seconds.
    stop_grace_period: 30s
    ports: ["127.0.0.1:9464:9464"]
    volumes: ["state:/var/lib/linkcast"]
    depends_on:
      topic: { condition: service_completed_successfully }

  # An hour of generated events. Each start sends the same ones again.
  feed:
    <<: *linkcast
    entrypoint:
      - bash
      - -o
      - pipefail
      - -c
      - linkcast generate --events 3600000 | linkcast publish - --rate 1000
    depends_on:
      topic: { condition: service_completed_successfully }

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.3.1
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # Everything is provisioned, so there is no account and no password.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/linkcast.json
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on: [prometheus]

volumes:
  kafka:
  prometheus:
  state:
