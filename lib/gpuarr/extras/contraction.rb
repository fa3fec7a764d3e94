# frozen_string_literal: true

module Gpuarr
  module Extras
    # The plan for a sum of products of arrays whose axes have labels. It depends on shapes alone, and making it takes
    # longer than running it on small arrays, so plans are kept. Axes of length 1 are dropped, which broadcasts them.
    class Contraction
      extend Operands
      include Operands

      # An array to be: the labels of its axes, and a function that makes it from the operands.
      Factor = ::Struct.new(:labels, :maker) do
        def followed_by(new_labels, &step) = self.class.new(new_labels, maker >> step)
      end
      MOST_PLANS = 256
      @plans = {}

      class << self
        def einsum(text, operands)
          arrays = operands.map { numeric("einsum", _1) }
          contract(operands, arrays, [text.is_a?(String) ? -text : nil]) do |shapes|
            Subscripts.new(text, shapes).then { [_1.inputs, _1.output] }
          end
        end

        def tensordot(first, second, axes)
          arrays = [first, second].map { numeric("tensordot", _1) }
          own, others = paired_axes(*arrays, axes)
          contract([first, second], arrays, [own.size, *own, *others]) do |shapes|
            left = [*0...shapes.first.size]
            right = Array.new(shapes.last.size) { |axis| others.index(axis)&.then { own[_1] } || left.size + axis }
            [[left, right], left + right - own]
          end
        end

        private

        # The block gives the labels of the operands and of the result. +key+ lists what they depend on, besides the
        # shapes. It stays flat, since Ruby is slow to hash nested Arrays.
        def contract(operands, arrays, key)
          type = result_type(operands, arrays)
          type = Int32 if type == Bit
          shapes = arrays.map(&:shape)
          shapes.each { |shape| key.push(type, *shape) } # the class also marks where a shape begins
          @plans.clear if @plans.size >= MOST_PLANS
          plan = @plans[key] ||= new(type, shapes, *yield(shapes))
          plan.call(arrays)
        end

        def paired_axes(first, second, axes)
          unless axes.is_a?(Array) && axes.size == 2
            count = whole_number("axes, unless it is a pair,", axes, 0..[first.ndim, second.ndim].min)
            axes = [[*-count...0], [*0...count]]
          end
          own = axes_of(first, axes.first)
          others = axes_of(second, axes.last)
          return [own, others] if first.shape.values_at(*own) == second.shape.values_at(*others)

          raise NArray::ShapeError, "axes #{own} of the shape #{first.shape} do not match #{others} of #{second.shape}"
        end
      end

      def initialize(type, shapes, inputs, output)
        @type = type
        @wide = type < Traits::Inexact ? float_type(type) : type
        @is_pair = inputs.size == 2
        @output = output
        @lengths = measure(shapes, inputs)
        @shape = @lengths.values_at(*output)
        @is_empty = @lengths.value?(0)
        factors = inputs.each_with_index.map { |labels, position| operand(position, labels, shapes[position]) }
        factors = factors.map { |factor| summed(factor, needed(factors, [factor])) }
        factors = contract_cheapest(factors) while factors.size > 1
        @maker = arranged(factors.first, output & factors.first.labels).maker
      end

      def call(arrays)
        return @type.zeros(@shape).extract if @is_empty

        product = @type.cast(@maker.call(arrays))
        @shape.empty? ? product[0] : product.dup.reshape!(*@shape)
      end

      private

      def measure(shapes, inputs)
        inputs.flatten.zip(shapes.flatten).group_by(&:first).to_h do |label, uses|
          lengths = uses.map(&:last).uniq - [1]
          next [label, lengths.first || 1] if lengths.size < 2

          raise NArray::ShapeError, "einsum: #{label.is_a?(String) ? label : "..."} has the lengths " \
                                    "#{lengths.join(" and ")} in the shapes #{shapes}"
        end
      end

      def operand(position, labels, shape)
        lengths = labels.zip(shape).uniq
        if lengths.size > labels.uniq.size
          raise NArray::ShapeError, "einsum: a letter is repeated on unequal axes of the shape #{shape}"
        end

        factor = diagonals(Factor.new(labels, ->(arrays) { @type.cast(arrays[position]) }))
        without(factor, lengths.filter_map { |label, length| label if length == 1 })
      end

      def diagonals(factor)
        labels = factor.labels
        label = labels.find { labels.count(_1) > 1 } or return factor
        axes = [labels.index(label), labels.rindex(label)]
        rest = labels.reject.with_index { |_, axis| axes.include?(axis) }
        diagonals(factor.followed_by([*rest, label]) { _1.diagonal(0, axes) })
      end

      def without(factor, labels)
        return factor if labels.empty?

        subscripts = factor.labels.map { labels.include?(_1) ? 0 : true }
        factor.followed_by(factor.labels - labels) { _1.__send__(:__view_at, *subscripts) }
      end

      # The labels that outlive a step on some of the factors.
      def needed(factors, used) = @output | others(factors, used).flat_map(&:labels)

      def others(factors, used) = factors.reject { |factor| used.any? { factor.equal?(_1) } }

      # Half floats are rounded once, at the end.
      def widened(factor) = @wide == @type ? factor : factor.followed_by(factor.labels) { @wide.cast(_1) }

      # A single sum keeps its axes at first, so that it stays on its device.
      def summed(factor, kept)
        gone = factor.labels - kept
        return factor if gone.empty?

        axis = gone.map { factor.labels.index(_1) }
        left = factor.labels - gone
        factor = widened(factor)
        return factor.followed_by(left) { @wide.cast(_1.sum(axis:)) } unless left.empty?

        without(factor.followed_by(gone) { @wide.cast(_1.sum(axis:, keepdims: true)) }, gone)
      end

      def size_of(labels) = @lengths.values_at(*labels).reduce(1, :*)

      # Takes the pair that leaves the fewest elements in all, and of those the one with the least work.
      def contract_cheapest(factors)
        pair = factors.combination(2).min_by do |both|
          labels = both.flat_map(&:labels).uniq
          [size_of(labels & needed(factors, both)) - both.sum { size_of(_1.labels) }, size_of(labels)]
        end
        [product(*pair, needed(factors, pair)), *others(factors, pair)]
      end

      def product(left, right, kept)
        batch, inner = (left.labels & right.labels).partition { kept.include?(_1) }
        rows = left.labels - right.labels
        columns = right.labels - left.labels
        return broadcast_product(widened(left), right, kept) if [rows, inner, columns].any?(&:empty?)

        # The last matrix product may be of half floats, since it sums in single precision.
        left = widened(left) unless @is_pair
        labels = batch + rows + columns
        shape = @lengths.values_at(*labels)
        merged = combined(matrices(left, batch, rows, inner), :dot, matrices(right, batch, inner, columns), labels)
        rows.one? && columns.one? ? merged : merged.followed_by(labels) { _1.reshape!(*shape) }
      end

      # With no matrix product to gain from, the engine fuses the multiplication into the sum.
      def broadcast_product(left, right, kept)
        labels = [left.labels, right.labels].sort_by { -size_of(_1) }.reduce(:|)
        labels = @output & labels if (labels - @output).empty?
        summed(combined(arranged(left, labels), :*, arranged(right, labels), labels), kept)
      end

      def combined(left, operator, right, labels)
        Factor.new(labels, ->(arrays) { left.maker.call(arrays).public_send(operator, right.maker.call(arrays)) })
      end

      def matrices(factor, batch, rows, columns)
        shape = [*@lengths.values_at(*batch), size_of(rows), size_of(columns)]
        factor = arranged(factor, batch + rows + columns)
        rows.one? && columns.one? ? factor : factor.followed_by(nil) { _1.reshape(*shape) }
      end

      # A view with an axis for each label, of length 1 where the factor has none.
      def arranged(factor, labels)
        return factor if factor.labels == labels

        order = labels.filter_map { factor.labels.index(_1) }
        return factor.followed_by(labels) { _1.transpose(*order) } if order.size == labels.size

        subscripts = labels.map { factor.labels.include?(_1) || :new }
        factor.followed_by(labels) { _1.transpose(*order)[*subscripts] }
      end
    end
  end
end
