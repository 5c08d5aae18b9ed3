# What 2025-11-25 requires that needs state for each client, or a request from the server.
server:
  - logging-set-level
  - tools-call-with-logging
  - tools-call-sampling
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - resources-subscribe
  - resources-unsubscribe
  - server-sse-multiple-streams
