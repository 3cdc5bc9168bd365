name: demo
virtual_clusters: [&cluster democluster]
execution_roles: [&role "arn:aws:iam::123456789012:role/demo-jobs"]

jobs:
  daily-sales:
    policy:
      min_runs: 2
      rerunnable: true
    request:
      <<: &emr
        virtualClusterId: *cluster
        executionRoleArn: *role
        releaseLabel: emr-7.13.0-latest
      jobDriver:
        sparkSubmitJobDriver:
          entryPoint: jobs/daily_sales.py
          sparkSubmitParameters: --num-executors 1 --executor-cores 1 --executor-memory 16g

  sessions:
    policy:
      rerunnable: true
      bounds: {max: {heap: 2g}}
    request:
      <<: *emr
      jobDriver:
        sparkSubmitJobDriver:
          entryPoint: jobs/sessions.py
          sparkSubmitParameters: >-
            --num-executors 1 --executor-cores 1 --executor-memory 512m
            --conf spark.task.maxFailures=1
