package sql

// IsDate says whether the values are days, without a time.
func (k Kind) IsDate() bool { return k == kindDate }

// HasNoZone says whether the values are days or times that do not tell their time zone.
func (k Kind) HasNoZone() bool { return k == kindDate || k == kindDateTime }
