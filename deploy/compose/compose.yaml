# One machine's worth of everything. Ports are published on 127.0.0.1 only, since Kafka,
# Redis and Prometheus have no password here. See docs/deploy.md.
name: nextwhen

services:
  nextwhen:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    environment:
      NEXTWHEN_KAFKA_BROKERS: kafka:29092
      NEXTWHEN_REDIS_URL: redis://redis:6379
      NEXTWHEN_HTTP_LISTEN: 0.0.0.0:8642
      NEXTWHEN_HTTP_TOKEN: ${NEXTWHEN_HTTP_TOKEN:?choose a token, such as the output of openssl rand -hex 16}
    ports: ["127.0.0.1:8642:8642"]
    read_only: true
    tmpfs: ["/tmp:uid=65532,gid=65532"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped
    depends_on:
      kafka: {condition: service_healthy}
      redis: {condition: service_healthy}

  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:29092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:29092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_NUM_PARTITIONS: 4
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:29092", --list]
      interval: 15s
      timeout: 15s
      start_period: 1m
    restart: unless-stopped

  redis:
    image: redis:7.4
    command: [--maxmemory-policy, noeviction, --save, "60", "1"]
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../helm/nextwhen/monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for the admin of Grafana}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/nextwhen.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana-datasources.yaml:/etc/grafana/provisioning/datasources/nextwhen.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/nextwhen.yaml:ro
      - ../helm/nextwhen/monitoring/dashboard.json:/etc/grafana/dashboards/nextwhen.json:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

volumes:
  kafka:
  redis:
  prometheus:
  grafana:
