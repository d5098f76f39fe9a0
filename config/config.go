// Package config holds runnable examples. It embeds the main one, which `sluice demo` runs.
package config

import _ "embed"

// ETL is the main example.
//
//go:embed etl.yaml
var ETL string

// RulesSQL makes the table that ETL reads.
//
//go:embed rules.sql
var RulesSQL string
