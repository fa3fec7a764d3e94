# frozen_string_literal: true

module Recorder
  module Audit
    # Indexing, arithmetic and reductions in plain Ruby.
    module Reference
      MEAN = ->(v) { v.sum / v.size.to_f }
      VAR = ->(v) { v.sum { (_1 - MEAN[v]).abs2 } / (v.size - 1.0) }
      MEDIAN = lambda do |v|
        middle = v.sort.values_at((v.size - 1) / 2, v.size / 2).sum
        middle.is_a?(Float) ? middle / 2 : middle.quo(2).truncate
      end
      FOLDS = {
        sum: :sum.to_proc, kahan_sum: :sum.to_proc, prod: ->(v) { v.inject(1, :*) },
        min: :min.to_proc, max: :max.to_proc, ptp: ->(v) { v.max - v.min },
        mean: MEAN, median: MEDIAN, var: VAR, stddev: ->(v) { VAR[v]**0.5 }, rms: ->(v) { MEAN[v.map(&:abs2)]**0.5 },
        argmax: ->(v) { v.index(v.max) }, argmin: ->(v) { v.index(v.min) },
        count_true: ->(v) { v.count(1) }, count_false: ->(v) { v.count(0) }
      }.freeze
      PICKS = { max_index: :max, min_index: :min }.freeze
      SCANS = { cumsum: ->(v) { v.each_index.map { v[0.._1].sum } },
                cumprod: ->(v) { v.each_index.map { v[0.._1].inject(:*) } },
                sort: :sort.to_proc }.freeze
      BINARY = %i[+ - * > >= < <=].to_h { [_1, _1.to_proc] }.merge(
        eq: :==.to_proc, ne: :!=.to_proc, "%": ->(x, y) { x.remainder(y) }
      ).freeze

      class << self
        # The flat result of a call, or nil where this model does not apply.
        def result(array, name, args)
          return unless array.is_a?(XM::NArray)
          return selection(array, args) if name == :[]
          return binary(array, name, args.first) if BINARY[name]

          reduction(array, name, args) if FOLDS[name] || PICKS[name] || SCANS[name]
        end

        def flat(value) = value.is_a?(XM::NArray) ? value.to_a.flatten : [value]

        # True when an axis was marked with the :sum index.
        def flagged?(array)
          array.is_a?(XM::NArray) && array.ndim > 1 && array.size > 1 &&
            array.respond_to?(:sum) && array.sum.is_a?(XM::NArray)
        end

        private

        def reduction(array, name, args)
          values = flat(array)
          return if values.empty? || array.ndim.zero? || !values.all?(&:finite?) || flagged?(array)

          want = along(lanes(array.shape, args), values, name)
          want = flat(array.class.cast(want)) if %i[cumsum cumprod ptp].include?(name) # these wrap
          want if want.all?(&:finite?)
        end

        # A lane lists the flat positions that are reduced together.
        def along(lanes, values, name)
          if SCANS[name]
            lanes.flat_map { _1.zip(SCANS[name][values.values_at(*_1)]) }.sort_by(&:first).map(&:last)
          elsif PICKS[name]
            lanes.map { |lane| lane.find { values[_1] == values.values_at(*lane).public_send(PICKS[name]) } }
          else
            lanes.map { FOLDS[name][values.values_at(*_1)] }
          end
        end

        def selection(array, args)
          shape = args.size == 1 ? [array.size] : array.shape
          return if args.size != shape.size || args.intersect?([false, :new, :-, :~, :rest])

          offsets = shape.zip(args).inject([0]) do |outer, (n, arg)|
            outer.product(positions(arg, n)).map { |o, i| o * n + i }
          end
          flat(array).values_at(*offsets)
        end

        def positions(arg, length)
          absolute = ->(i) { i.negative? ? i + length : i }
          case arg
          when :reverse then [*0...length].reverse
          when true, nil, Symbol then [*0...length]
          when XM::Bit then flat(arg).each_with_index.filter_map { |bit, i| i if bit == 1 }
          when Range, Enumerator::ArithmeticSequence
            range = Range.new(absolute[arg.begin], absolute[arg.end || -1], arg.exclude_end?)
            range.step(arg.is_a?(Range) ? 1 : arg.step).to_a
          else flat(arg).flatten.map { absolute[_1.to_i] }
          end
        end

        # Covers operands of one class, and small Ruby numbers.
        def binary(array, name, other)
          return unless other.instance_of?(array.class) || (other.is_a?(Integer) && other.between?(0, 127))
          return if array.is_a?(XM::RObject) || !(flat(array) + flat(other)).all?(&:finite?)

          broadcast(array, other).map { as_element(BINARY[name].call(*_1), array.class) }
        end

        def broadcast(array, other)
          shapes = [array.shape, other.is_a?(Integer) ? [] : other.shape]
          shape = shapes.map(&:size).max.downto(1).map { |d| shapes.map { _1[-d] || 1 }.max }
          spread(flat(array), shapes[0], shape).zip(spread(flat(other), shapes[1], shape))
        end

        def as_element(value, type)
          case value
          when true, false then value ? 1 : 0
          when Integer then type::MIN + (value - type::MIN) % 2**type::ELEMENT_BIT_SIZE
          else value
          end
        end

        def spread(values, from, to)
          offsets = to.zip([1] * (to.size - from.size) + from).inject([0]) do |outer, (n, own)|
            outer.product([*0...n]).map { |o, i| o * own + i % own }
          end
          values.values_at(*offsets)
        end

        def lanes(shape, args)
          keywords = args.last.is_a?(Hash) ? args.last : {}
          given = [keywords[:axis], args.grep_v(Hash)].flatten.compact
          axes = given.flat_map { _1.is_a?(Range) ? [*0...shape.size][_1] : _1 % shape.size }
          kept = axes.empty? ? [] : [*0...shape.size] - axes
          (0...shape.inject(:*)).group_by { |i| kept.map { |d| i / shape.drop(d + 1).inject(1, :*) % shape[d] } }.values
        end
      end
    end
  end
end
