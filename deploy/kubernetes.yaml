# The main example on Kubernetes. Set the image, and create the secret first:
#   kubectl create secret generic sluice --from-literal=BROKERS=kafka:9092 --from-literal=RULES_DSN='etl:password@tcp(mysql:3306)/etl'
apiVersion: v1
kind: ConfigMap
metadata:
  name: sluice
data:
  config.yaml: |
    http:
      address: 0.0.0.0:4195 # for probes and Prometheus

    logger:
      format: json

    input:
      kafka_txn:
        seed_brokers: [ "${BROKERS}" ]
        topics: [ events-web, events-app ]
        consumer_group: etl
        instance_id: ${POD_NAME} # the same after a restart, which therefore resumes at once

    pipeline:
      processors:
        - rules:
            isolation: rule
            source:
              sql_poll:
                driver: mysql
                dsn: "${RULES_DSN}"
                query: SELECT * FROM rules
                interval: 5s
                snapshot: true

    output:
      kafka_txn:
        seed_brokers: [ "${BROKERS}" ]
        transactional_id: etl
        dead_letter_topic: etl.dead
---
apiVersion: v1
kind: Service
metadata:
  name: sluice
spec:
  clusterIP: None
  publishNotReadyAddresses: true # a pod whose gate is shut has the metrics that say why
  selector: { app.kubernetes.io/name: sluice }
  ports:
    - { name: http, port: 4195, targetPort: http }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: sluice
spec:
  serviceName: sluice
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: sluice }
  template:
    metadata:
      labels: { app.kubernetes.io/name: sluice }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "4195"
    spec:
      terminationGracePeriodSeconds: 10
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: { type: RuntimeDefault }
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: { app.kubernetes.io/name: sluice }
      containers:
        - name: sluice
          image: registry.example.com/sluice:0.1.0
          args: [run, /etc/sluice/config.yaml]
          envFrom:
            - secretRef: { name: sluice }
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
          ports:
            - { name: http, containerPort: 4195 }
          # A restart mends neither a database nor a broker, so liveness asks only whether the process answers.
          livenessProbe:
            httpGet: { path: /ping, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /ready, port: http }
            periodSeconds: 2
          resources:
            requests: { cpu: "1", memory: 256Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/sluice, readOnly: true }
      volumes:
        - name: config
          configMap: { name: sluice }
