{{- if .Values.monitoring.alerts }}
{{- /* The operator names a ServiceMonitor's job after its Service. */}}
{{- $ours := printf "namespace=%q,job=%q" .Release.Namespace (include "mayfly.peers" .) }}
{{- $limits := .Values.monitoring }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "mayfly.name" . }}
  labels: {{- merge (include "mayfly.labels" . | fromYaml) .Values.monitoring.labels | toYaml | nindent 4 }}
spec:
  groups:
    - name: mayfly
      rules:
        - alert: MayflyTimeouts
          expr: >-
            sum by (namespace, job) (rate(mayfly_executions_total{ {{- $ours }},status="timeout"}[10m]))
            / sum by (namespace, job) (rate(mayfly_executions_total{ {{- $ours }}}[10m])) > {{ $limits.timeoutShare }}
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Many executions run out of time. The audit log says whose they are.
        - alert: MayflyMemoryKills
          expr: >-
            sum by (namespace, job) (rate(mayfly_executions_total{ {{- $ours }},status="memory_limit"}[10m]))
            / sum by (namespace, job) (rate(mayfly_executions_total{ {{- $ours }}}[10m])) > {{ $limits.memoryKillShare }}
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Many executions pass their limit on memory. The audit log says whose they are.
        - alert: MayflySlowSandboxStarts
          expr: >-
            histogram_quantile(0.95, sum by (namespace, job, pod, le)
            (rate(mayfly_sandbox_seconds_bucket{ {{- $ours }},step=~"create|restore"}[10m]))) > {{ $limits.slowStartSeconds }}
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Sandboxes are slow to start or resume. Look at the pod's cores and its volume.
        - alert: MayflySlowCallStarts
          expr: >-
            histogram_quantile(0.95, sum by (namespace, job, pod, le)
            (rate(mayfly_queue_seconds_bucket{ {{- $ours }}}[10m]))) > {{ $limits.slowStartSeconds }}
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Calls wait long for a VM. Add pods or memory, or raise a key's max_calls.
        - alert: MayflyDeniedConnections
          expr: >-
            sum by (namespace, job) (increase(mayfly_denied_connections_total{ {{- $ours }}}[10m]))
            > {{ int64 $limits.deniedConnections }}
          labels: {severity: warning}
          annotations:
            summary: Guests try to reach hosts that are not allowed. The audit log names them.
        - alert: MayflyNodeDown
          expr: max by (namespace, job) (mayfly_nodes{ {{- $ours }},state="down"}) > 0
          for: 15m
          labels: {severity: critical}
          annotations:
            summary: A node's sandboxes cannot be reached. GET /v1/nodes names it.
        - alert: MayflyKeysFileBroken
          expr: max by (namespace, job) (mayfly_keys_file_broken{ {{- $ours }}}) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: The keys cannot be read, so the old ones still work and no pod can restart. The log says why.
{{- end }}
