{{- if .Values.monitoring.serviceMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "mayfly.name" . }}
  labels: {{- merge (include "mayfly.labels" . | fromYaml) .Values.monitoring.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "mayfly.selector" . | nindent 6 }}
      app.kubernetes.io/component: peers
  endpoints:
    - port: api
      scheme: {{ include "mayfly.scheme" . }}
      authorization:
        credentials: {name: {{ quote .Values.keys.secret }}, key: metrics-key}
      {{- if .Values.tls.secret }}
      tlsConfig:
        serverName: {{ include "mayfly.peersHost" . }}
        {{- if .Values.tls.privateAuthority }}
        ca:
          secret: {name: {{ quote .Values.tls.secret }}, key: ca.crt}
        {{- end }}
      {{- end }}
{{- end }}
