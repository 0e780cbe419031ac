# Onceward's gateway in front of an application in the same pod. See docs/deploys.md.
# It needs a Secret named onceward, with the keys DATABASE_URL and ADMIN_TOKEN.
apiVersion: v1
kind: ConfigMap
metadata:
  name: onceward
data:
  onceward.toml: |
    secrets_dir = "/run/secrets/onceward"
    database = "${DATABASE_URL}"

    [gateway]
    listen = "0.0.0.0:8080"
    upstream = "http://127.0.0.1:3000"
    # So that a request which begins as the ports close ends within the shutdown's limit.
    timeout = "20s"

    [admin]
    listen = "0.0.0.0:8081"
    tokens = [{ name = "admin", role = "operator", secret = "${ADMIN_TOKEN}" }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 2
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      terminationGracePeriodSeconds: 35
      # Not a native sidecar in initContainers: that would outlive the application, which must outlive the gateway.
      containers:
        - name: shop
          image: shop
          readinessProbe:
            tcpSocket: {port: 3000}
          lifecycle:
            # Delays its SIGTERM until the gateway has drained.
            preStop:
              sleep: {seconds: 28}
        - name: onceward
          image: onceward
          ports:
            - {name: gateway, containerPort: 8080}
            - {name: admin, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 2
            failureThreshold: 150
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/onceward}
            - {name: secrets, mountPath: /run/secrets/onceward}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: onceward}}
        - {name: secrets, secret: {secretName: onceward}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector: {app: shop}
  ports:
    - {port: 80, targetPort: gateway}
