AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false
  Exclude: ["target/**/*", "tmp/**/*", "pkg/**/*", "vendor/**/*"]

Layout/LineLength:
  Max: 120

Style/StringLiterals:
  EnforcedStyle: double_quotes

Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes

Style/FormatStringToken:
  EnforcedStyle: unannotated

Style/NumberedParametersLimit:
  Max: 2

# Mathematics has short names, and its own order of operations.
Naming/MethodParameterName:
  MinNameLength: 1

Naming/VariableNumber:
  Enabled: false

Lint/AmbiguousOperatorPrecedence:
  Enabled: false

# These cops take every receiver for a number or an Array, and their advice is wrong for an NArray:
# `a > 0` is a mask, `a.inplace + 1` writes, `a[0..]` is a view, and `a - a` is a fair test.
Style/NumericPredicate:
  Enabled: false

Style/ZeroLengthPredicate:
  Enabled: false

Style/SlicingWithRange:
  Enabled: false

Lint/Void:
  Enabled: false

Lint/BinaryOperatorWithIdenticalOperands:
  Enabled: false

# Classes are reopened once per subject, and documented where they are defined.
Style/Documentation:
  Enabled: false

# A formula counts as many branches, and Numo fixes the parameter lists.
Metrics/AbcSize:
  Max: 35

Metrics/CyclomaticComplexity:
  Max: 12

Metrics/PerceivedComplexity:
  Max: 12

Metrics/MethodLength:
  Max: 20

Metrics/ClassLength:
  Max: 250

Metrics/ModuleLength:
  Max: 250

Metrics/ParameterLists:
  CountKeywordArgs: false
  MaxOptionalParameters: 4

Metrics/BlockLength:
  Exclude: ["spec/**/*", "rakelib/*", "*.gemspec"]
