version: 1
name: rightsizer
virtual_clusters: [cluster1]
execution_roles: ["arn:aws:iam::123456789012:role/jobs"]
bucket: own-data
log_prefixes: ["s3://own-logs/spark/"]
profile_prefix: s3://own-profiles/spark/
code_buckets: [code]
alert_emails: [alerts@example.com]
keep_runs_days: 100
keep_logs_days: 7
defaults:
  mode: shadow
  strategy: ratio
  min_runs: 4
  max_slowdown: 15%
  fargate: false
  disk: 100g
  largest_pod: {cores: 8, memory: 60g}
  ratio: {memory_weight: 0.6, threshold: 50%, step: 20%, gc_limit: 8%}
  prices: {vcpu_hour: 0.05, gib_hour: 0.005}
jobs:
  orders:
    schedule: cron(0 2 * * ? *)
    timezone: Asia/Jakarta
    inputs: ["s3://lake/orders/{{ date-1d:%Y/%m/%d }}/"]
    allow_overlap: true
    timeout: 6h
    policy:
      mode: apply
      deadline: 2h
      rerunnable: true
      shaping: true
      pins: {cores: 2}
      bounds: {min: {executors: 2}, max: {heap: 32g, overhead: 8g, driver_heap: 8g, driver_overhead: 2g}}
    request:
      virtualClusterId: cluster1
      executionRoleArn: arn:aws:iam::123456789012:role/jobs
      releaseLabel: emr-7.13.0-latest
      jobDriver:
        sparkSubmitJobDriver: {entryPoint: "s3://code/orders.py", sparkSubmitParameters: --executor-memory 8g}
flows:
  clicks:
    mode: apply
    budget: {amount: 45, per: 1d}
    constraints: ["5*workers >= stream"]
    max_behind: 2m
    layers:
      stream: {service: kinesis, resource: clicks, min: 2, max: 32, safe: 12, target: 60%, lag: 4m}
      workers: {service: ecs, cluster: web, resource: counter, min: 2, max: 24, price: 0.05, controller: adaptive, gain: 0.05, period: 2m}
      table: {service: dynamodb, resource: counts, index: by-page, capacity: write, min: 25, max: 1600, upstream: stream}
      nightly: {service: spark, resource: orders, min: 2, max: 8, price: 0.3, duty: 10%, window: 1h, run_time: 20m}
