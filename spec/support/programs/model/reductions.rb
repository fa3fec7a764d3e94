# frozen_string_literal: true

module Model
  class NArray
    def sum(**options)
      return estimate(options, &:sum) unless groups(options).all? { exact_sum?(_1) }

      reduce(self.class.wide, options) { self.class.wide.convert(unsigned_zero(_1, _1.sum)) }
    end

    def mulsum(other, **options)
      products = self * other
      raise Unspecified if products.class.float? && [self, other].any? { _1.values.any? { |x| !short?(x) } }

      total = products.sum(**options)
      return total if products.class.float?

      total.is_a?(NArray) ? products.class.cast(total) : products.class.convert(total)
    end

    def count_true(**options) = reduce(Int64, options, &:sum)

    %i[min max].each do |name|
      define_method(name) { |**options| reduce(self.class, options) { unsigned_zero(_1, extreme(_1, name)) } }
      define_method(:"arg#{name}") { |**options| reduce(Int32, options) { _1.index(extreme(_1, name)) } }
    end

    def minmax(**options) = [min(**options), max(**options)]

    def mean(**options) = estimate(options) { _1.sum.fdiv(_1.size) }

    def rms(**options) = estimate(options) { |group| Math.sqrt(group.sum { _1 * _1 }.fdiv(group.size)) }

    def stddev(**options)
      estimate(options) do |group|
        centre = group.sum.fdiv(group.size)
        Math.sqrt(group.sum { (_1 - centre)**2 }.fdiv(group.size - 1))
      end
    end

    def cumsum(axis:)
      along(axis) do |line|
        raise Unspecified if !exact_sum?(line) || line.any? { negative_zero?(_1) }

        line.each_with_object([0]) { |x, totals| totals << self.class.convert(totals.last + x) }.drop(1)
      end
    end

    def sort(axis:)
      along(axis) do |line|
        raise Unspecified if line.any? { negative_zero?(_1) }

        line.sort_by { _1.to_f.nan? ? [1, 0] : [0, _1] }
      end
    end

    private

    def axes(options) = Array(options.fetch(:axis, 0...ndim)).map { _1 % ndim }.sort

    def axes_last(options) = transpose(*(0...ndim).to_a - axes(options), *axes(options))

    def groups(options) = axes_last(options).values.each_slice(shape.values_at(*axes(options)).reduce(:*))

    def reduced_shape(options)
      reduced = axes(options)
      shape.each_with_index.filter_map { |length, axis| reduced.include?(axis) ? options[:keepdims] && 1 : length }
    end

    def reduce(type, options, &)
      results = groups(options).map(&)
      reduced_shape(options).empty? ? results.first : type.of(reduced_shape(options), results)
    end

    def estimate(options, &)
      scale = groups(options).map { |group| group.sum(&:abs) }.max_by { _1.finite? ? _1 : raise(Unspecified) }
      Estimate.new(self.class.float? ? self.class : DFloat, reduced_shape(options), groups(options).map(&), scale)
    end

    def along(axis, &)
      dup.tap do |copy|
        lines = copy.transpose(*(0...ndim).to_a - [axis], axis)
        lines.store(self.class.of(lines.shape, groups({ axis: }).flat_map(&)))
      end
    end

    def extreme(group, name) = group.reject { _1.to_f.nan? }.public_send(name) || raise(Unspecified)

    # Whether every partial sum is exact, so that the order cannot matter.
    def exact_sum?(group)
      !self.class.float? || (group.all? { short?(_1, 256) } && group.sum(&:abs) < 65_536)
    end

    def short?(x, denominator = 16) = x.abs < 4096 && ((x * denominator) % 1).zero?

    # Which zero a reduction gives depends on its order.
    def unsigned_zero(group, result) = result.zero? && group.any? { negative_zero?(_1) } ? raise(Unspecified) : result

    def negative_zero?(x) = x.zero? && x.to_s.start_with?("-")
  end
end
