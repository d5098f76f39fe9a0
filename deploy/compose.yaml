# The main example on one machine, for trying out: docker compose -f deploy/compose.yaml up --build
# Every port is published on loopback only, and nothing is kept after `down --volumes`.
name: sluice

services:
  sluice:
    build: ..
    command: [run, --set, "http.address=0.0.0.0:4195", --set, "input.kafka_txn.instance_id=compose", /etc/sluice/config.yaml]
    environment:
      BROKERS: kafka:19092
      RULES_DSN: etl:etl@tcp(mysql:3306)/etl
    volumes:
      - ../config/etl.yaml:/etc/sluice/config.yaml:ro
    ports: ["127.0.0.1:4195:4195"]
    read_only: true
    restart: on-failure
    depends_on:
      topics: { condition: service_completed_successfully }
      mysql: { condition: service_started } # Sluice waits for it

  kafka:
    image: &kafka apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,COMPOSE://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9092,COMPOSE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,COMPOSE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: COMPOSE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      # The defaults need three brokers; with one, no transaction could start.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    ports: ["127.0.0.1:9092:9092"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:19092", --list]
      interval: 10s
      timeout: 20s
      retries: 12

  topics:
    image: *kafka
    entrypoint: [bash, -ec]
    command:
      - |
        for topic in events-web events-app clean.click clean.view clean.purchase alerts etl.dead; do
          /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --create --if-not-exists --partitions 3 --topic "$$topic"
        done
    depends_on:
      kafka: { condition: service_healthy }

  mysql:
    image: mysql:8.4
    environment:
      MYSQL_DATABASE: etl
      MYSQL_USER: etl
      MYSQL_PASSWORD: etl
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
    volumes:
      - ../config/rules.sql:/docker-entrypoint-initdb.d/rules.sql:ro
    ports: ["127.0.0.1:3306:3306"]
