package warehouse

// Classes says how the adapter's Python classes, which a model's Jinja sees, differ from dbt's base classes.
type Classes struct {
	// Prefix starts the names of the classes.
	Prefix string
	Quote  string
	// Unquoted is set where relations are not quoted by default, and LowerCase where they render in lower case.
	Unquoted, LowerCase bool
	// Datasets is set where a relation has a project and a dataset, and each dataset an information schema.
	Datasets bool
	// Now is what adapter.date_function gives.
	Now string
	// TargetKeys are the keys of target, beside those that every adapter has.
	TargetKeys []string

	// Filter is the condition with which a batch reads an input.
	Filter Comparison
	// PlainBoundsBefore111 is set where the adapter's releases before 1.11 did not wrap Filter's bounds.
	PlainBoundsBefore111 bool
	// FusionLayout, if set, is how dbt 2.0 spells the bounds on this warehouse.
	FusionLayout string
	// AliasesFilter is set where a filtered input gets an alias.
	AliasesFilter bool

	Columns Columns
}

// Columns says how the adapter's Column class differs from the base one.
type Columns struct {
	// TypeLabels translate the names of types since dbt 1.7, and OlderTypeLabels before. Nil means the base class's.
	TypeLabels, OlderTypeLabels map[string]string
	// TypeFamilies lists the types that pass a test such as is_string, where those are not the base class's.
	TypeFamilies map[string][]string
	// NumericType, if set, is the name of every numeric type.
	NumericType string
	// UnsizedTypes is set where no type has a size, a precision or a scale.
	UnsizedTypes bool
	// KeepsUnsizedText is set where data_type gives no size to a text that has none.
	KeepsUnsizedText bool
	// StringSize, if set, is the size of a string that has none.
	StringSize int
	// Records is set where a column can have fields, which a catalog lists as columns with a dot.
	Records bool
}
