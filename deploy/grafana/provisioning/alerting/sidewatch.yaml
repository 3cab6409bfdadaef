# Written by `sidewatch grafana export`. Grafana fills in each $SIDEWATCH variable.
apiVersion: 1
contactPoints:
- orgId: 1
  name: Sidewatch
  receivers:
  - uid: sidewatch-email
    type: email
    settings:
      addresses: $SIDEWATCH_GRAFANA_EMAIL
    disableResolveMessage: true
policies:
- orgId: 1
  receiver: Sidewatch
  routes:
  - object_matchers:
    - - service
      - '='
      - sidewatch
    group_by:
    - alertname
    - dataset
    - event
    group_wait: 1m
    group_interval: 15m
    repeat_interval: 2d
groups:
- orgId: 1
  name: sidewatch
  folder: Sidewatch
  interval: 60s
  rules:
  - uid: sidewatch-signal
    title: Open signal
    condition: B
    data:
    - refId: A
      datasourceUid: sidewatch
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        datasource:
          type: grafana-postgresql-datasource
          uid: sidewatch
        editorMode: code
        format: table
        rawQuery: true
        rawSql: "SELECT d.name AS dataset, s.event, s.id AS signal,\n  translate(s.name || coalesce('\
          \ in ' || nullif(s.country, ''), ''), '<>@*_~`[]|\\=', '＜＞＠＊＿～｀［］｜＼＝') AS name,\n  to_char(turn.at\
          \ AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI') AS since, s.observed::float8 AS value\nFROM sw_signals\
          \ s JOIN sw_datasets d ON d.id = s.dataset_id,\n  LATERAL (SELECT coalesce(s.escalated_at, s.raised_at)\
          \ AS at) turn\nWHERE d.live AND s.open AND s.triage <> 'dismissed' AND turn.at > now() - interval\
          \ '24 hours'\n  AND turn.at > (SELECT min(observed_since) FROM sw_sources WHERE dataset_id =\
          \ d.id)\n  AND NOT EXISTS (SELECT FROM sw_judging WHERE dataset_id = d.id AND turn.at <= alerts_from)"
    - refId: B
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: B
        type: threshold
        expression: A
        conditions:
        - evaluator:
            type: gt
            params:
            - 0
    for: 0s
    noDataState: OK
    execErrState: KeepLast
    labels:
      service: sidewatch
    annotations:
      summary: '{{ $labels.name }} is above its expected level in {{ $labels.dataset }}.'
      description: A signal is a lead for review, not evidence of cause. Review it at http://localhost:8765/signals/{{
        $labels.signal }}
  - uid: sidewatch-heartbeat
    title: Heartbeat missing
    condition: B
    data:
    - refId: A
      datasourceUid: sidewatch
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        datasource:
          type: grafana-postgresql-datasource
          uid: sidewatch
        editorMode: code
        format: table
        rawQuery: true
        rawSql: "SELECT coalesce(\n  (SELECT extract(epoch FROM now() - beat_at) FROM sw_heartbeats WHERE\
          \ name = 'tick'),\n  (SELECT 1e9 FROM sw_datasets WHERE live LIMIT 1),\n  0)::float8 AS value"
    - refId: B
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: B
        type: threshold
        expression: A
        conditions:
        - evaluator:
            type: gt
            params:
            - 300
    for: 2m
    noDataState: OK
    execErrState: Alerting
    labels:
      service: sidewatch
    annotations:
      summary: 'Nothing is being judged: Sidewatch has stopped, or its database is out of reach.'
  - uid: sidewatch-silence
    title: Collector silent
    condition: B
    data:
    - refId: A
      datasourceUid: sidewatch
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        datasource:
          type: grafana-postgresql-datasource
          uid: sidewatch
        editorMode: code
        format: table
        rawQuery: true
        rawSql: 'SELECT d.name AS dataset, s.source, 1::float8 AS value

          FROM sw_silences s JOIN sw_datasets d ON d.id = s.dataset_id

          WHERE s.since > now() - interval ''7 days'''
    - refId: B
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: B
        type: threshold
        expression: A
        conditions:
        - evaluator:
            type: gt
            params:
            - 0
    for: 0s
    noDataState: OK
    execErrState: KeepLast
    labels:
      service: sidewatch
    annotations:
      summary: Nothing is reaching {{ $labels.dataset }} from {{ $labels.source }}.
  - uid: sidewatch-judging
    title: Not judging
    condition: B
    data:
    - refId: A
      datasourceUid: sidewatch
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        datasource:
          type: grafana-postgresql-datasource
          uid: sidewatch
        editorMode: code
        format: table
        rawQuery: true
        rawSql: "SELECT j.dataset, CASE\n    WHEN j.cause = 'outage' THEN 'its sources are down'\n   \
          \ WHEN j.cause = 'behind' OR (j.live AND coalesce(now() > j.overdue_at, false)) THEN 'judging\
          \ has stopped or fallen behind'\n    WHEN j.cause = 'restarted' THEN 'a change of model or sources\
          \ has restarted its baseline'\n    ELSE 'it is still gathering its first baseline' END AS why,\
          \ 1::float8 AS value\nFROM sw_judging j WHERE j.live AND (NOT j.judging OR (j.live AND coalesce(now()\
          \ > j.overdue_at, false)))\n  AND NOT coalesce(j.cause = 'outage' AND j.reached < now() - interval\
          \ '7 days', false)"
    - refId: B
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: B
        type: threshold
        expression: A
        conditions:
        - evaluator:
            type: gt
            params:
            - 0
    for: 5m
    noDataState: OK
    execErrState: KeepLast
    labels:
      service: sidewatch
    annotations:
      summary: 'No signal can be raised in {{ $labels.dataset }}: {{ $labels.why }}.'
  - uid: sidewatch-delivery
    title: Delivery failing
    condition: B
    data:
    - refId: A
      datasourceUid: sidewatch
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: A
        datasource:
          type: grafana-postgresql-datasource
          uid: sidewatch
        editorMode: code
        format: table
        rawQuery: true
        rawSql: "SELECT subscription_id AS subscription, destination,\n  count(*)::float8 AS value\nFROM\
          \ sw_deliveries WHERE state <> 'sent' AND attempts > 2 GROUP BY 1, 2"
    - refId: B
      datasourceUid: __expr__
      relativeTimeRange:
        from: 600
        to: 0
      model:
        refId: B
        type: threshold
        expression: A
        conditions:
        - evaluator:
            type: gt
            params:
            - 0
    for: 0s
    noDataState: OK
    execErrState: KeepLast
    labels:
      service: sidewatch
    annotations:
      summary: Alerts are not reaching {{ $labels.destination }}.
