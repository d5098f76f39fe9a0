package workload

// RowsTable is a MySQL statement that makes a table of so many rows, for Rows.
const RowsTable = `CREATE TABLE events (seq INT PRIMARY KEY) AS
	WITH RECURSIVE numbers (seq) AS (SELECT 0 UNION ALL SELECT seq + 1 FROM numbers WHERE seq + 1 < %d)
	SELECT seq, CONCAT('e-', seq) AS event_id, ELT(seq %% 2 + 1, 'ios', 'android') AS os, seq %% 1000 AS cents, SHA2(seq, 256) AS session FROM numbers`

// Rows projects the rows of RowsTable. A poll keeps order as one partition does, and its feed is never sent.
var Rows = Workload{
	Name:     "rows",
	Feed:     Feed{Topics: []string{"events"}, Partitions: 1, NumberPrefix: `"e-`},
	Rules:    []Rule{{ID: "project", Transform: `{id: this.event_id, os: upper(this.os), cents: this.cents}`, TargetTopic: "${OUT}out"}},
	Bloblang: mappingStep(`meta target_topic = "${OUT}out"`, `root = {"id": this.event_id, "os": this.os.uppercase(), "cents": this.cents}`),
	Targets:  []string{"out", DeadLetters},
	Results: func(i int) []Result {
		return []Result{{"out", "", text(`{"id":"e-%d","os":"%s","cents":%d}`, i, []string{"IOS", "ANDROID"}[i%2], i%1000)}}
	},
}
