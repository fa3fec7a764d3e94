# frozen_string_literal: true

module Bench
  # A part of the sweep that is short enough to run whole: every SFloat method on each shape, and four more dtypes and
  # each layout at least once.
  class SweepSample
    OTHERS = %i[helpers fft kernels].freeze
    # Dtype, layouts and shapes => the groups of cases on them. :varied is :methods without those that are ALIKE.
    INPUTS = {
      ["SFloat", %w[contiguous], SweepInputs::SHAPES.keys] => [:methods, *OTHERS],
      ["SFloat", %w[transposed], %w[square]] => [:varied, *OTHERS],
      ["SFloat", %w[stepped indexed], %w[square]] => %i[varied],
      ["SFloat", %w[unaligned], %w[square]] => OTHERS,
      ["DFloat", %w[contiguous], %w[square]] => [:varied, *OTHERS],
      ["DFloat", %w[unaligned], %w[square]] => %i[varied],
      ["Int32", %w[contiguous], %w[square]] => [:varied, *OTHERS],
      ["UInt8", %w[contiguous transposed], %w[square]] => %i[varied],
      ["SComplex", %w[contiguous], %w[square]] => %i[varied fft],
      ["SComplex", %w[contiguous], %w[short_rows long_rows middle]] => %i[fft],
      ["SComplex", %w[transposed unaligned], %w[square]] => %i[fft]
    }.freeze
    # Methods that run the same loop as one that stays, around another formula.
    ALIKE = Regexp.union(
      /NMath\.(?!exp\()/, /\Aa (-|\*|<=|\||\^|<<|>>) [b2]\z/, /\.(ne|minimum)\(/,
      /\Aa\.(ceil|round|trunc|rint|signbit|isposinf|isneginf|isinf|isfinite|deg2rad|square|tril|imag|im)\z/,
      /\Aa\.(min|argmax|min_index)\z/
    )
    FLAT_SORTS = %w[a.sort a.sort_index a.median].freeze
    # Dtype => how many powers of two smaller Linalg's inputs are: its single matrices, and its batches.
    LINALG = { "SFloat" => [6, 2], "DFloat" => [6, 2], "SComplex" => [6, 6] }.freeze
    LEAST_LOG2 = 10

    # +all+ is the SweepCases to choose from.
    def initialize(all, log2)
      abort "SAMPLE is an even power of two, from #{LEAST_LOG2} up: not #{log2}" if log2 < LEAST_LOG2 || log2.odd?
      @all = all
      @log2 = log2
    end

    def cases
      arrays = INPUTS.flat_map do |(dtype, layouts, shapes), groups|
        layouts.product(shapes).flat_map { chosen(SweepInputs.new(dtype, @log2, _1, _2), groups) }
      end
      arrays + linalg
    end

    private

    def chosen(inputs, groups)
      @all.on(inputs).filter_map do |entry|
        work = entry[:ruby][:work]
        group = SweepCases.group(work)
        next groups.include?(group) && entry unless group == :methods
        next if work == "a.to_binary" # a GPU would answer from the last call's copy, so bench:small times it

        with_peer(entry, inputs) if groups.include?(:methods) || (groups.include?(:varied) && !work.match?(ALIKE))
      end
    end

    # CuPy compiles a kernel for nearly every case, so it runs only what PyTorch lacks, and the sorts at which it leads.
    # PyTorch takes a second for each scan down four columns.
    def with_peer(entry, inputs)
      work = entry[:ruby][:work]
      return entry.merge(cupy: nil, torch: nil) if work.match?(/cum\w+\(axis: 0/) && inputs.form == "short_rows"

      plain = inputs.layout == "contiguous" && inputs.square?
      plain && (entry[:torch].nil? || FLAT_SORTS.include?(work)) ? entry : entry.merge(cupy: nil)
    end

    def linalg
      LINALG.flat_map do |dtype, reductions|
        reductions.zip([false, true]).flat_map do |smaller, batched|
          @all.linalg_on(SweepInputs.new(dtype, @log2 - smaller, "contiguous", "square"))
              .select { _1[:ruby][:work].include?("small") == batched }.map { _1.merge(torch: nil) }
        end
      end
    end
  end
end
