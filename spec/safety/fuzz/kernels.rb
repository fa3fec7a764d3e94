# frozen_string_literal: true

module Fuzz
  # The custom kernels whose methods are called. Each compiles for any class, and stays within its arrays.
  module Kernels
    SUM = 'map: "1", combine: "a + b", identity: "0", accumulator: "Int64"'
    # The source of each, and how many arguments it may take.
    ALL = {
      'ElementwiseKernel.new("T x", "T y", "y = x;")' => [1, 2],
      'ElementwiseKernel.new("T x, U y", "T z, Int64 at", "z = x; at += i + n;")' => [2, 4],
      'ElementwiseKernel.new("DFloat x, Int32 k", "DFloat y", "y = x * k;")' => [2, 3],
      'ElementwiseKernel.new("", "Int32 y", "y = i;")' => [0, 1],
      'ElementwiseKernel.new("raw T table", "T y", "if (table.size()) y = table[i % table.size()];")' => [1, 2],
      'ElementwiseKernel.new("T x", "raw T to", "if (i < to.size()) to[i] = x;")' => [2],
      %(ReductionKernel.new("T x", "Int64 count", #{SUM})) => [1],
      %(ReductionKernel.new("T x, raw U y", "Int64 count, Bit odd", #{SUM}, finish: "count = a; odd = n % 2;")) => [2],
      'ReductionKernel.new("DFloat x, DFloat w", "DFloat y", map: "x * w + i", combine: "a + b", identity: "0")' => [2]
    }.freeze
    KEYWORDS = { "ElementwiseKernel" => %i[shape], "ReductionKernel" => %i[axis keepdims] }.freeze

    # A receiver, a method's name and its arguments. Most are arrays of one class, or the call would not get far.
    def self.draw(values)
      kernel, counts = values.pick(ALL.to_a)
      type = values.type
      count = values.chance?(0.9) ? values.pick(counts) : values.pick([0, 1, 3, 40])
      arguments = Array.new(count) { values.chance?(0.7) ? values.array(type) : "(#{values.any})" }
      keywords = KEYWORDS.fetch(kernel[/\w+/]).select { values.chance?(0.3) }.map { "#{_1}: (#{values.any})" }
      [kernel, values.pick(%i[call call check]), arguments + keywords]
    end
  end
end
