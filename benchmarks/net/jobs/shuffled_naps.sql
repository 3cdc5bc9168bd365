-- Eight tasks fill a shuffle, and the tasks that read it take two seconds for each of eight groups.
SET spark.sql.adaptive.enabled = false;
SELECT concat('RESULT ', sum(total + length(slept)))
FROM (
  SELECT total, reflect('java.lang.Thread', 'sleep', 2000L) AS slept
  FROM (
    SELECT id % 8, sum(id + length(slept)) AS total
    FROM (SELECT id, reflect('java.lang.Thread', 'sleep', 700L) AS slept FROM range(0, 8, 1, 8))
    GROUP BY 1
  )
);
