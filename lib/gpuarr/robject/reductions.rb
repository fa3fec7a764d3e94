# frozen_string_literal: true

module Gpuarr
  class RObject < NArray
    # @!method sum(*axes, axis: nil, keepdims: false, nan: false)
    #   Adds the objects over some axes, or all. +prod+, +mean+, +var+, +stddev+ and +rms+ are called the same way.
    #   @param nan [Boolean] whether to skip NaN
    #   @return [Object, RObject]
    #   @example
    #     RObject[[1/2r, 1/3r], [1, 2]].sum(axis: 1).to_a # => [5/6r, 3]
    # @!method prod(*axes, axis: nil, keepdims: false, nan: false)
    #   See {#sum}.
    # @!method mean(*axes, axis: nil, keepdims: false, nan: false)
    #   See {#sum}.
    # @!method var(*axes, axis: nil, keepdims: false, nan: false)
    #   See {#sum}.
    # @!method stddev(*axes, axis: nil, keepdims: false, nan: false)
    #   See {#sum}.
    # @!method rms(*axes, axis: nil, keepdims: false, nan: false)
    #   See {#sum}.
    %i[sum prod mean var stddev rms].each do |name|
      of_lane = :"__#{name}_of"
      define_method(name) do |*axes, axis: nil, keepdims: false, nan: false|
        __reduce_lanes(axes, axis, keepdims) { |lane| __send__(of_lane, nan ? lane.reject { __nan?(_1) } : lane) }
      end
    end

    # @!method max(*axes, axis: nil, keepdims: false, nan: false)
    #   The first largest object; +min+ gives the smallest. +argmax+ and +argmin+ give its position along the axes,
    #   and +max_index+ and +min_index+ its flat position.
    #   @param nan [Boolean] whether a NaN wins; by default it is skipped
    #   @return [Object, RObject]
    #   @example
    #     RObject[%w[b a], %w[c d]].max(axis: 1).to_a # => ["b", "d"]
    # @!method min(*axes, axis: nil, keepdims: false, nan: false)
    #   See {#max}.
    # @!method argmax(*axes, axis: nil, keepdims: false, nan: false)
    #   See {#max}.
    # @!method argmin(*axes, axis: nil, keepdims: false, nan: false)
    #   See {#max}.
    # @!method max_index(*axes, axis: nil, keepdims: false, nan: false)
    #   See {#max}.
    # @!method min_index(*axes, axis: nil, keepdims: false, nan: false)
    #   See {#max}.
    { max: :>, min: :< }.each do |name, comparison|
      define_method(name) do |*axes, axis: nil, keepdims: false, nan: false|
        __reduce_lanes(axes, axis, keepdims) { |lane| lane[__extreme(lane, comparison, nan)] }
      end

      define_method(:"arg#{name}") do |*axes, axis: nil, keepdims: false, nan: false|
        __as_indices(__reduce_lanes(axes, axis, keepdims) { |lane| __extreme(lane, comparison, nan) })
      end

      define_method(:"#{name}_index") do |*axes, axis: nil, keepdims: false, nan: false|
        __as_indices(__reduce_lanes(axes, axis, keepdims) { |lane, flat| flat.to_a[__extreme(lane, comparison, nan)] })
      end
    end

    # The smallest and the largest objects. Takes the arguments of {#max}.
    # @return [Array(Object, Object), Array(RObject, RObject)]
    # @example
    #   RObject["b", "a", "c"].minmax # => ["a", "c"]
    def minmax(...) = [min(...), max(...)]

    # The largest object less the smallest. Takes the arguments of {#max}.
    # @return [Object, RObject]
    # @example
    #   RObject[1/2r, 2].ptp # => 3/2r
    def ptp(...) = max(...) - min(...)

    # @!method cumsum(*axes, axis: nil, keepdims: false, nan: false)
    #   The running sums along some axes, or in row-major order; +cumprod+ gives the running products.
    #   @param nan [Boolean] whether to skip NaN
    #   @return [RObject] in the same shape
    #   @example
    #     RObject["a", "b", "c"].cumsum.to_a # => ["a", "ab", "abc"]
    # @!method cumprod(*axes, axis: nil, keepdims: false, nan: false)
    #   See {#cumsum}.
    { cumsum: :+, cumprod: :* }.each do |name, operator|
      define_method(name) do |*axes, axis: nil, keepdims: false, nan: false| # rubocop:disable Lint/UnusedBlockArgument
        totals = __elements
        reduced = __reduced_axes(axes, axis)
        next __deliver(shape, Loops.running!(operator, totals), [self]) if reduced.size == ndim && !nan

        __lanes(reduced).each do |flat|
          flat.each_cons(2) { |before, here| totals[here] = __accumulate(totals[before], operator, totals[here], nan) }
        end
        __deliver(shape, totals, [self])
      end
    end

    # Multiplies by another array, and sums. Takes the arguments of {#sum} after that.
    # @param other [Object]
    # @return [Object, RObject]
    # @example
    #   RObject[1/2r, 2].mulsum([2, 3]) # => 7r
    def mulsum(other, *axes, axis: nil, **options)
      other = RObject.cast(other)
      products = __operand * other.__operand
      marked = [self, other].find { |array| array.ndim == products.ndim && array.__marks_axes? }
      axes = marked.__reduced_axes([], nil) if marked && axes.empty? && axis.nil?
      products.sum(*axes, axis:, **options)
    end

    protected

    def __reduced_axes(axes, axis) = __places.__send__(:__reduced_axes, axes, axis)

    def __marks_axes? = __reduced_axes([], nil).size < ndim

    private

    # Yields the objects that make each element of the result, and their flat positions.
    def __reduce_lanes(axes, axis, keepdims)
      reduced = __reduced_axes(axes, axis)
      raise ShapeError, "cannot reduce empty shape #{shape}" if empty?

      source = __elements
      results = __lanes(reduced).map { |flat| yield(flat.size == size ? source : __pick_all(source, flat), flat) }
      RObject.__send__(:__holding, ShapeRules.reduced(shape, reduced, keepdims), results).extract
    end

    # A splat of many more positions could overflow the stack.
    def __pick_all(source, flat) = flat.size > 1000 ? flat.map { source[_1] } : source.values_at(*flat)

    def __lanes(reduced)
      return [] if empty?
      return [0...size] if reduced.size == ndim

      order = Int64.new(*shape).seq.transpose(*((0...ndim).to_a - reduced), *reduced)
      order.__elements.each_slice(shape.values_at(*reduced).reduce(1, :*))
    end

    def __as_indices(result) = result.is_a?(RObject) ? Int32.cast(result) : result

    def __nan?(object) = object.respond_to?(:nan?) && object.nan?

    # The position of the first object that no other beats.
    def __extreme(lane, comparison, nan)
      return Loops.extreme(comparison, lane) if lane.all?(Integer) || (lane.all?(Float) && lane.none?(&:nan?))

      best = nil
      lane.each_with_index do |object, index|
        if __nan?(object)
          return index if nan
        elsif best.nil? || object.public_send(comparison, lane[best])
          best = index
        end
      end
      best || 0
    end

    def __accumulate(total, operator, object, nan)
      return object if nan && __nan?(total)

      nan && __nan?(object) ? total : total.public_send(operator, object)
    end

    # An object that is no number is the receiver, so that it need not know +coerce+.
    def __sum_of(lane) = lane.all?(Numeric) ? lane.sum : lane.reduce(0) { |total, object| object + total }

    def __prod_of(lane) = lane.reduce(1) { |total, object| object * total }

    def __mean_of(lane) = __sum_of(lane) / lane.size.to_f

    def __var_of(lane)
      centre = __mean_of(lane)
      lane.empty? ? Float::NAN : __sum_of(lane.map { |object| (object - centre).abs**2 }) / (lane.size - 1.0)
    end

    def __stddev_of(lane) = ::Math.sqrt(__var_of(lane))

    def __rms_of(lane) = ::Math.sqrt(__mean_of(lane.map { |object| object.abs**2 }))
  end
end
