# frozen_string_literal: true

module Model
  # A Ruby Array of values, and the place in it of each element in row-major order. Views share the values.
  class NArray
    class << self
      def [](*values) = cast(values)

      def of(shape, values) = allocate.bind(values, shape, (0...values.size).to_a)

      def cast(source)
        raise Unspecified if source.is_a?(Estimate)
        return source if source.instance_of?(self)
        return of(source.shape, source.values.map { convert(_1) }) if source.is_a?(NArray)

        of(shape_of(source), [source].flatten.map { literal(_1) })
      end

      # A Ruby number as an element. What happens to one that does not fit is left to the conformance cases.
      def literal(value)
        convert(value).tap { raise Unspecified unless float? || _1 == value.truncate }
      end

      private

      def shape_of(source) = source.is_a?(Array) ? [source.size, *shape_of(source.first)] : []
    end

    attr_reader :storage, :shape, :places

    def initialize(*shape)
      count = shape.reduce(1, :*)
      bind(Array.new(count), shape, (0...count).to_a)
    end

    def bind(storage, shape, places)
      @storage = storage
      @shape = shape
      @places = places
      self
    end

    def size = places.size

    def ndim = shape.size

    def values = places.map { storage[_1] }

    def evaluate = self

    def dup = self.class.of(shape, values)

    def reshape(*new_shape) = self.class.of(new_shape, values)

    def seq(first = 0, step = 1) = store(self.class.cast(Array.new(size) { first + step * _1 }).reshape(*shape))

    # The source is read before anything is written, and the last write to a place wins.
    def store(source)
      places.zip(self.class.cast(source).broadcast_to(shape).values) { |place, value| storage[place] = value }
      self
    end
    alias fill store

    def []=(*indices, source)
      select(indices).store(source)
    end

    def swap!(other)
      raise Unspecified if [places, other.places].any? { _1.uniq.size < size }
      raise Refused if storage.equal?(other.storage) && places != other.places && places.intersect?(other.places)

      mine = reshape(*other.shape)
      store(other.reshape(*shape))
      other.store(mine)
      self
    end
  end
end
