# frozen_string_literal: true

module Gpuarr
  class Struct < NArray
    class << self
      # Converts nested Arrays of records, where a record is an Array with a value for each field.
      # @param source [Array, Struct] an array of this class is returned as it is
      # @return [Struct]
      # @example
      #   Gpuarr::Struct.new { int8 :a; sfloat :b }.cast([[1, 2.5], [3, 4]]).b.to_a # => [2.5, 4.0]
      def cast(source)
        return source if source.is_a?(self)
        raise NArray::CastError, "cannot cast #{source.class} to #{self}" if equal?(Struct) || !source.is_a?(Array)
        return new(0).allocate if source.empty?

        lengths = __outer_shape(source)
        records = __unpack(source, [*lengths, self::DEFINITIONS.size]).each_slice(self::DEFINITIONS.size)
        new(*lengths).tap { |result| __store_columns(result, records.to_a.transpose) }
      end

      # Makes an array of its arguments, as {cast} does.
      # @param records [Array<Array>]
      # @return [Struct]
      # @example
      #   Gpuarr::Struct.new { int8 :a; int8 :b }[[1, 2], [3, 4]].shape # => [2]
      def [](*records) = cast(records)

      protected

      # How many Arrays enclose the first number of a record.
      def __record_depth
        type = self::DEFINITIONS.first[1]
        1 + type.ndim + (type.is_a?(Struct) ? type.class.__record_depth : 0)
      end

      private

      # The lengths of the Arrays that enclose the first record.
      def __outer_shape(source)
        lengths = []
        while (source = __plain(source)).is_a?(Array)
          raise ArgumentError, "the records are nested more than 62 deep" if lengths.size > 62 + __record_depth

          lengths << source.size
          source = source.first
        end
        lengths[0...-__record_depth]
      end

      def __plain(item)
        return item unless item.is_a?(NArray)

        item.ndim.zero? ? item.to_a.first : item.to_a
      end

      # The items at the bottom of nested Arrays that must have exactly these lengths.
      def __unpack(source, lengths)
        __check_fits(lengths.reduce(1, :*))
        lengths.reduce([source]) do |level, length|
          level.flat_map do |item|
            row = __plain(item)
            next row if row.is_a?(Array) && row.size == length

            found = row.is_a?(Array) ? "#{row.size} values" : "a #{row.class}"
            raise NArray::ShapeError, "#{self}: expected #{length} values, not #{found}"
          end
        end
      end

      def __store_columns(records, columns)
        self::DEFINITIONS.zip(columns) do |(name, type), column|
          target = records.__send__(:__column, name).__send__(:__with_rank, 1).flatten
          values = type.class.cast(__unpack(column, [column.size, *type.shape]))
          raise NArray::ShapeError, "#{self}: field #{name} has shape #{type.shape}" if values.shape != target.shape

          target.store(values)
        end
      end
    end
  end
end
