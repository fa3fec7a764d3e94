# frozen_string_literal: true

module Gpuarr
  # Joining arrays end to end.
  class NArray
    class << self
      # Joins arrays along an axis. Parts with fewer axes gain leading ones. Called on NArray, the result has the
      # class that holds every part.
      # @param parts [Array<NArray, Array, Numeric>]
      # @param axis [Integer]
      # @return [NArray]
      # @example
      #   NArray.concatenate([Int32[1, 2], [3], 4.5]).to_a # => [1.0, 2.0, 3.0, 4.5]
      def concatenate(parts, axis: 0)
        alike = Native.concatenate(self, parts, axis)
        return alike if alike

        parts = __list_of(parts).map { |part| part.is_a?(NArray) ? part : __adopt_numo(part) || part }
        type = equal?(NArray) ? array_type(parts) : self
        parts.map! { |part| __joinable(part, type) }
        parts.first.__send__(:__join_parts, parts, axis, type)
      end

      # Stacks arrays as rows: along axis 0, with a vector as one row.
      # @param parts [Array<NArray, Array, Numeric>]
      # @return [NArray]
      # @example
      #   Int32.vstack([[1, 2], [3, 4]]).to_a # => [[1, 2], [3, 4]]
      def vstack(parts) = __stack_lifted(parts, 0, [%i[new new], [:new, true]])

      # Stacks arrays side by side: along axis 1, or end to end if all are vectors.
      # @param parts [Array<NArray, Array, Numeric>]
      # @return [NArray]
      # @example
      #   Int32.hstack([[[1], [2]], [[3], [4]]]).to_a # => [[1, 3], [2, 4]]
      def hstack(parts)
        parts = __list_of(parts).map { |part| asarray(part) }
        concatenate(parts, axis: parts.any? { |part| part.ndim > 1 } ? 1 : 0)
      end

      # Stacks arrays in depth: along axis 2, with a matrix as one layer.
      # @param parts [Array<NArray, Array, Numeric>]
      # @return [NArray]
      # @example
      #   Int32.dstack([[1, 2], [3, 4]]).to_a # => [[[1, 3], [2, 4]]]
      def dstack(parts) = __stack_lifted(parts, 2, [%i[new new new], [:new, true, :new], [true, true, :new]])

      # Stacks arrays as columns: along axis 1, with a vector as one column.
      # @param parts [Array<NArray, Array, Numeric>]
      # @return [NArray]
      # @example
      #   Int32.column_stack([[1, 2], [3, 4]]).to_a # => [[1, 3], [2, 4]]
      def column_stack(parts) = __stack_lifted(parts, 1, [%i[new new], [true, :new]])

      private

      # +lifts[n]+ holds the subscripts that give a part with +n+ axes the ones it lacks.
      def __stack_lifted(parts, axis, lifts)
        lifted = __list_of(parts).map do |part|
          array = cast(part)
          array.ndim < lifts.size ? array[*lifts[array.ndim]] : array
        end
        concatenate(lifted, axis:)
      end

      def __list_of(parts)
        raise TypeError, "expected a list of arrays, not a #{parts.class}" unless parts.is_a?(Enumerable)

        __listed(parts).tap { |list| raise ArgumentError, "there are no arrays to join" if list.empty? }
      end

      def __joinable(part, type)
        case part
        when NArray then part
        when Array, Numeric then type.asarray(part)
        else raise TypeError, "cannot concatenate a #{part.class}: expected an array or a number"
        end
      end
    end

    # Joins other arrays to the end of an axis. The result has the receiver's class.
    # @param parts [Array<NArray, Array, Numeric>]
    # @param axis [Integer]
    # @return [NArray]
    # @example
    #   Int32[[1, 2]].concatenate([3, 4], [[5, 6]]).to_a # => [[1, 2], [3, 4], [5, 6]]
    def concatenate(*parts, axis: 0)
      joined = self.class.concatenate(parts.unshift(self), axis: check_axis(axis))
      raise ShapeError, "cannot join a part with #{joined.ndim} axes to shape #{shape}" if joined.ndim > ndim

      joined
    end

    # Adds values to the end of an axis, or with no axis to the end of the flattened array.
    # @param values [NArray, Array, Numeric]
    # @param axis [Integer, nil]
    # @return [NArray] a new array of the receiver's class
    # @example
    #   Int32[[1, 2], [3, 4]].append(5).to_a # => [1, 2, 3, 4, 5]
    def append(values, axis: nil)
      values = self.class.cast(values)
      return __with_rank(1).flatten.concatenate(values.__with_rank(1).flatten) unless axis
      raise DimensionError, "cannot append shape #{values.shape} to #{shape}: the ranks differ" if values.ndim != ndim

      concatenate(values, axis:)
    end

    private

    def __join_parts(parts, axis, type)
      rank = parts.map(&:ndim).max
      parts.map! { |part| part.__with_rank(rank) }
      axis = parts.first.check_axis(axis)
      joined = type.new(__joined_shape(parts.map(&:shape), axis))
      native = joined.is_a?(Traits::Elements) && parts.all?(Traits::Elements)
      native ? Native.join(joined, parts, axis) : __store_end_to_end(joined, parts, axis)
    end

    def __store_end_to_end(joined, parts, axis)
      subscripts = Array.new(joined.ndim, true)
      parts.reject(&:empty?).reduce(0) do |start, part|
        subscripts[axis] = start...(start + part.shape[axis])
        joined[*subscripts] = part
        subscripts[axis].end
      end
      joined.allocate
    end

    def __joined_shape(shapes, axis)
      joined = shapes.first.dup
      total = shapes.sum do |lengths|
        joined[axis] = lengths[axis]
        raise ShapeError, "cannot join shapes #{shapes.first} and #{lengths} along axis #{axis}" if lengths != joined

        lengths[axis]
      end
      joined[axis] = total
      joined
    end
  end
end
