# Not run on a cluster. The tests load the gateway.yaml below.
#
# Three nodes on one MySQL-protocol database. Push the image of deploy/Dockerfile,
# name it below, and create the Secret first:
#
#   kubectl create secret generic pcgateway \
#     --from-literal=database-url=mysql://user:password@host:3306/pcgateway \
#     --from-literal=keys="$(openssl rand -hex 32)" \
#     --from-literal=admin-token="$(pcgateway token --quiet)" \
#     --from-literal=model-api-key="$MODEL_API_KEY"
#
# Both volumes are mounted whole, not by subPath, so that changes reach the pods.
apiVersion: v1
kind: ConfigMap
metadata:
  name: pcgateway
data:
  gateway.yaml: |
    http: {host: 0.0.0.0, port: 8000}
    log: {format: json}
    database:
      kind: mysql
      url_ref: file:/run/secrets/pcgateway/database-url
    keys_ref: file:/run/secrets/pcgateway/keys
    auth:
      principals:
        # Each pod makes an owner's token of its own; this one works on all.
        - id: admin
          token_ref: file:/run/secrets/pcgateway/admin-token
          roles: [scope.reader, scope.writer, gateway.user, metrics.reader, server.admin]
          scopes: ["*"]
          profiles: ["*"]
    gateway:
      upstream_profiles:
        gpt-*:
          protocol: [openai-chat, openai-responses]
          base_url: https://api.openai.com/v1
          credential_ref: file:/run/secrets/pcgateway/model-api-key
          cache_adapter: openai
---
apiVersion: v1
kind: Service
metadata:
  name: pcgateway
spec:
  selector: {app: pcgateway}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
# A StatefulSet, because a pod's name is its gateway.node, and a node that comes
# back under its name settles the calls that it left open.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: pcgateway
spec:
  serviceName: pcgateway
  replicas: 3
  selector:
    matchLabels: {app: pcgateway}
  template:
    metadata:
      labels: {app: pcgateway}
    spec:
      # Above the pause of preStop plus http.shutdown_grace_seconds.
      terminationGracePeriodSeconds: 135
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: pcgateway
          image: registry.example/pcgateway
          args: [serve, --config, /etc/pcgateway/gateway.yaml]
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /health/live, port: http}
          readinessProbe:
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 2
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            # Twice gateway.limits.max_buffered_bytes, and room for the index.
            limits: {memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/pcgateway, readOnly: true}
            - {name: secrets, mountPath: /run/secrets/pcgateway, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - {name: config, configMap: {name: pcgateway}}
        - {name: secrets, secret: {secretName: pcgateway}}
        - {name: data, emptyDir: {}}
