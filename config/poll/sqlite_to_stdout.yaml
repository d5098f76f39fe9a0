# Prints each new reading of an SQLite file once a minute, at least once. The cursor is a file in CURSOR_DIR.
#
#   CREATE TABLE readings (id INTEGER PRIMARY KEY AUTOINCREMENT, sensor TEXT, celsius REAL);
input:
  label: readings
  sql_poll:
    driver: sqlite
    dsn: "${READINGS_FILE:./readings.db}"
    query: SELECT * FROM readings
    interval: "* * * * *"
    cursor:
      columns: [ id ]
      cache: disk

pipeline:
  processors:
    - mapping: 'root = "%v: %v".format(this.sensor, this.celsius.or("no reading"))'

output:
  stdout: {}

cache_resources:
  - label: disk
    file:
      directory: "${CURSOR_DIR:.}"

tests:
  - name: each row becomes a line
    target_processors: /pipeline/processors
    input_batch:
      - content: '{"id":1,"sensor":"attic","celsius":21.5}'
      - content: '{"id":2,"sensor":"cellar","celsius":null}'
    output_batches:
      - - content_equals: "attic: 21.5"
        - content_equals: "cellar: no reading"
