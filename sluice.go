// Package sluice registers every Sluice component with Benthos. Import it for its side effects to build a
// distribution of your own, or import single packages under inputs, processors and outputs.
package sluice

import (
	// Each registers itself.
	_ "github.com/sluice/sluice/caches/redis"
	_ "github.com/sluice/sluice/inputs/kafkatxn"
	_ "github.com/sluice/sluice/inputs/mongodbpoll"
	_ "github.com/sluice/sluice/inputs/redispoll"
	_ "github.com/sluice/sluice/inputs/sqlpoll"
	_ "github.com/sluice/sluice/outputs/kafkatxn"
	_ "github.com/sluice/sluice/processors/rules"
)
