# frozen_string_literal: true

module Model
  class NArray
    def [](*indices)
      part = select(indices)
      raise Unspecified if part.size.zero?

      part.ndim.zero? ? part.values.first : part
    end

    def flatten = view([size], places)

    def expand_dims(axis) = view(shape.dup.insert(axis, 1), places)

    def transpose(*order)
      order = (0...ndim).to_a.reverse if order.empty?
      walk(shape.values_at(*order), order.map { steps(_1, 0...shape[_1]) })
    end

    def reverse(*axes)
      axes = (0...ndim).to_a if axes.empty?
      walk(shape, shape.each_with_index.map { |n, i| steps(i, axes.include?(i) ? (n - 1).downto(0) : 0...n) })
    end

    def diagonal
      *outer, rows, columns = shape
      leading = outer.each_index.map { steps(_1, 0...shape[_1]) }
      walk([*outer, [rows, columns].min], [*leading, Array.new([rows, columns].min) { _1 * (columns + 1) }])
    end

    def broadcast_to(target)
      return self if target == shape

      padded = view([1] * (target.size - ndim) + shape, places)
      raise ArgumentError unless padded.shape.zip(target).all? { |have, want| [1, want].include?(have) }

      padded.walk(target, target.each_with_index.map { |n, i| padded.steps(i, Array.new(n) { _1 % padded.shape[i] }) })
    end

    def where = Int32.of([values.sum], values.each_with_index.filter_map { |bit, i| i if bit == 1 })

    protected

    def steps(axis, indices)
      stride = shape.drop(axis + 1).reduce(1, :*)
      indices.map { _1 * stride }
    end

    # The view that takes every combination of one step from each list.
    def walk(new_shape, step_lists)
      positions = step_lists.reduce([0]) { |starts, list| starts.flat_map { |start| list.map { start + _1 } } }
      view(new_shape, positions.map { places[_1] })
    end

    private

    def view(new_shape, new_places) = self.class.allocate.bind(storage, new_shape, new_places)

    def select(indices)
      return select_flat(indices.first) if indices.size == 1

      axis = -1
      lists = indices.map { _1 == :new ? [0] : steps(axis += 1, resolve(_1, shape[axis])) }
      raise ArgumentError unless axis == ndim - 1

      walk(lists.zip(indices).reject { |_, index| index.is_a?(Integer) }.map { |list, _| list.size }, lists)
    end

    def select_flat(index)
      list = resolve(index, size)
      return walk([], [list]) if index.is_a?(Integer)

      walk(index.is_a?(NArray) && !index.is_a?(Bit) ? index.shape : [list.size], [list])
    end

    def resolve(index, length)
      case index
      when true then (0...length).to_a
      when Bit then index.size == length ? index.where.values : raise(ArgumentError)
      when NArray then resolve(index.values, length)
      when Range then resolve(index % 1, length)
      when Enumerator::ArithmeticSequence then (index.begin % length).step(index.end % length, index.step).to_a
      else Array(index).map { (-length...length).cover?(_1) ? _1 % length : raise(Refused) }
      end
    end
  end
end
