# What all the APIs have in common. Each names its WSGI module and its port in its environment.
- op: add
  path: /spec/template/spec/containers/0/command
  value: [uwsgi, --ini, /config/uwsgi.ini]
# The port is open while the application loads, so the first request is answered as soon as it can be.
- op: add
  path: /spec/template/spec/containers/0/readinessProbe
  value: {httpGet: {path: /, port: api}, periodSeconds: 30, timeoutSeconds: 30}
- op: add
  path: /spec/template/spec/containers/0/startupProbe
  value: {httpGet: {path: /, port: api}, periodSeconds: 1, timeoutSeconds: 60, failureThreshold: 600}
- op: add
  path: /spec/template/spec/terminationGracePeriodSeconds
  value: 3
# For the requests that are on their way while the pod leaves its Service.
- op: add
  path: /spec/template/spec/containers/0/lifecycle
  value: {preStop: {sleep: {seconds: 2}}}
