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
          contract("einsum", operands, text.is_a?(String) ? -text : Native.describe(text)) do |shapes|
            Subscripts.new(text, shapes).then { [_1.inputs, _1.output] }
          end
        end

        def tensordot(first, second, axes)
          arrays = [first, second].map { numeric("tensordot", _1) }
          own, others = paired_axes(arrays.map(&:shape), axes)
          contract("tensordot", [first, second], [own, others]) do |shapes|
            left = [*0...shapes.first.size]
            right = Array.new(shapes.last.size) { |axis| others.index(axis)&.then { own[_1] } || left.size + axis }
            [[left, right], left + right - own]
          end
        end

        private

        # The block gives the labels of the operands and of the result.
        def contract(name, operands, recipe)
          arrays = operands.map { numeric(name, _1) }
          type = result_type(operands, arrays).then { _1 == Bit ? Int32 : _1 }
          shapes = arrays.map(&:shape)
          @plans.clear if @plans.size >= MOST_PLANS
          plan = @plans[[name, recipe, type, shapes]] ||= new(type, shapes, *yield(shapes))
          plan.call(arrays)
        end

        def paired_axes(shapes, axes)
          unless axes.is_a?(Array) && axes.size == 2
            count = whole_number("axes, unless it is a pair,", axes, 0..shapes.map(&:size).min)
            axes = [[*-count...0], [*0...count]]
          end
          own, others = shapes.zip(axes).map { |shape, listed| axes_of(Bit.new(shape), listed) }
          return [own, others] if shapes.first.values_at(*own) == shapes.last.values_at(*others)

          raise NArray::ShapeError, "axes #{own} of the shape #{shapes.first} do not match #{others} of #{shapes.last}"
        end
      end

      def initialize(type, shapes, inputs, output)
        @type = type
        @output = output
        @lengths = measure(shapes, inputs)
        @shape = @lengths.values_at(*output)
        factors = inputs.each_with_index.map { |labels, position| operand(position, labels, shapes[position]) }
        factors = factors.map { |factor| summed(factor, needed(factors, [factor])) }
        factors = contract_cheapest(factors) while factors.size > 1
        @maker = arranged(factors.first, output & factors.first.labels).maker
      end

      def call(arrays)
        return @type.zeros(@shape).extract if @lengths.value?(0)

        product = @maker.call(arrays)
        @shape.empty? ? product[0] : product.reshape(*@shape)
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
        axes = labels.map { factor.labels.index(_1) }
        axes.empty? ? factor : factor.followed_by(factor.labels - labels) { without_axes(_1, axes) }
      end

      # The labels that outlive a step on some of the factors.
      def needed(factors, used) = @output | others(factors, used).flat_map(&:labels)

      def others(factors, used) = factors.reject { |factor| used.any? { factor.equal?(_1) } }

      # Keeping the axes keeps even a single sum on its device.
      def summed(factor, kept)
        gone = factor.labels - kept
        return factor if gone.empty?

        axes = gone.map { factor.labels.index(_1) }
        without(factor.followed_by(factor.labels) { @type.cast(_1.sum(axis: axes, keepdims: true)) }, gone)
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
        return broadcast_product(left, right, kept) if [rows, inner, columns].any?(&:empty?)

        labels = batch + rows + columns
        shape = @lengths.values_at(*labels)
        combined(matrices(left, batch, rows, inner), :dot, matrices(right, batch, inner, columns), labels)
          .followed_by(labels) { _1.reshape!(*shape) }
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
        arranged(factor, batch + rows + columns).followed_by(nil) { shaped(_1, shape) }
      end

      # A view with an axis for each label, of length 1 where the factor has none.
      def arranged(factor, labels)
        return factor if factor.labels == labels

        order = labels.filter_map { factor.labels.index(_1) }
        subscripts = labels.map { factor.labels.include?(_1) || :new }
        factor.followed_by(labels) { _1.transpose(*order)[*subscripts] }
      end
    end
  end
end
