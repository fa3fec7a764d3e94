# frozen_string_literal: true

module Recorder
  SIGNED = %w[Int8 Int16 Int32 Int64].freeze
  UNSIGNED = %w[UInt8 UInt16 UInt32 UInt64].freeze
  INTS = (SIGNED + UNSIGNED).freeze
  FLOATS = %w[SFloat DFloat].freeze
  COMPLEXES = %w[SComplex DComplex].freeze
  INEXACT = (FLOATS + COMPLEXES).freeze
  REALS = (INTS + FLOATS).freeze
  NUMERIC = (REALS + COMPLEXES).freeze
  ALL = (NUMERIC + %w[Bit RObject]).freeze
end
