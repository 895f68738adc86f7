{{/* A StatefulSet's name must leave room in a label for the hash of its revision. */}}
{{- define "mayfly.name" -}}
{{- $name := ternary .Release.Name (printf "%s-mayfly" .Release.Name) (contains "mayfly" .Release.Name) -}}
{{- $name | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "mayfly.peers" -}}
{{ include "mayfly.name" . }}-peers
{{- end }}

{{/* The name whose addresses are the pods, and which their certificate must hold. */}}
{{- define "mayfly.peersHost" -}}
{{ include "mayfly.peers" . }}.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
{{- end }}

{{- define "mayfly.scheme" -}}
{{ if .Values.tls.secret }}https{{ else }}http{{ end }}
{{- end }}

{{- define "mayfly.selector" -}}
app.kubernetes.io/name: mayfly
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "mayfly.labels" -}}
{{ include "mayfly.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* What the server's container shares with the one that installs images, which also runs VMs. */}}
{{- define "mayfly.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources:
  requests:
    cpu: {{ .Values.cpus | quote }}
  limits:
    memory: {{ int64 .Values.memoryMiB }}Mi
    {{ .Values.kvm.resource | quote }}: 1
env:
  - name: POD_NAME
    valueFrom: {fieldRef: {fieldPath: metadata.name}}
  {{- with .Values.env }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
