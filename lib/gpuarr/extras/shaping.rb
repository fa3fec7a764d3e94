# frozen_string_literal: true

module Gpuarr
  module Extras
    # What moves elements, or only looks at them in another shape.
    module Shaping
      extend Operands

      class << self
        def squeeze(source, axes)
          array = numeric("squeeze", source)
          shape = array.shape
          axes = axes ? axes_of(array, axes) : shape.each_index.select { |axis| shape[axis] == 1 }
          long = axes.find { |axis| shape[axis] != 1 }
          raise NArray::ShapeError, "cannot squeeze axis #{long} of the shape #{shape}: its length is not 1" if long

          without_axes(array, axes)
        end

        def broadcast_to(source, lengths)
          spread("broadcast_to", numeric("broadcast_to", source), Bit.new(*lengths).shape).freeze
        end

        def meshgrid(vectors, indexing, sparse)
          lines = vectors.map { |vector| flat(numeric("meshgrid", vector)) }
          axes = [*0...lines.size]
          axes[0, 2] = [1, 0] if choice("indexing", indexing, %i[xy ij]) == :xy && axes.size > 1
          shape = lines.values_at(*axes).map(&:size)
          lines.zip(axes).map do |line, axis|
            own = line.reshape(*Array.new(axes.size) { _1 == axis ? line.size : 1 })
            sparse ? own : Native.broadcast(own, shape).dup
          end
        end

        def roll(source, shifts, axes)
          array = numeric("roll", source)
          return shaped(roll(flat(array), shifts, 0), array.shape) unless axes

          moves = total_shifts(array, Options.list(shifts), Options.list(axes))
          return array.dup if array.empty? || moves.empty?

          return rotated(array, *moves.first) if moves.size == 1

          rolled = Native.blank(array, array.shape)
          first, *others = moves.map { |axis, shift| halves(axis, shift, array.shape[axis]) }
          first.product(*others) do |block|
            part(rolled, block.to_h { |axis, to, _| [axis, to] })
              .store(part(array, block.to_h { |axis, _, from| [axis, from] }))
          end
          rolled
        end

        private

        # By axis, without those that come full circle.
        def rotated(array, axis, shift)
          parts = [-shift.., 0...-shift].map { array.__send__(:along, axis, _1) }
          type_of(array).concatenate(parts, axis:)
        end

        def total_shifts(array, shifts, axes)
          count = [shifts.size, axes.size].max
          unless shifts.all?(Integer) && [shifts, axes].all? { [1, count].include?(_1.size) }
            raise ArgumentError, "roll needs one Integer shift, or one for each axis, not #{Native.describe(shifts)}"
          end

          totals = Hash.new(0)
          count.times { totals[axis_of(array, axes[_1 % axes.size])] += shifts[_1 % shifts.size] }
          totals.to_h { |axis, shift| [axis, shift % [array.shape[axis], 1].max] }.select { |_, shift| shift.positive? }
        end

        def halves(axis, shift, length) = [[axis, shift.., 0...(length - shift)], [axis, 0...shift, (length - shift)..]]
      end
    end
  end
end
