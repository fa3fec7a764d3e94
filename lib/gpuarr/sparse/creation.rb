# frozen_string_literal: true

require_relative "structure"

module Gpuarr
  class Sparse
    # Checks arguments. What makes a matrix gives its shape, and the three arrays of {Structure}.
    module Creation
      extend Extras::Operands

      STORED = [Int32, Int64, SFloat, DFloat, SComplex, DComplex].freeze

      class << self
        def triplets(rows, columns, values, shape)
          shape = checked_shape(shape)
          rows, columns = [rows, columns].zip(shape, %w[row column]).map { positions(*_1) }
          if rows.size != columns.size
            raise NArray::ShapeError,
                  "Sparse: #{rows.size} rows have #{columns.size} columns"
          end

          [shape, Structure.compress(rows, columns, values_for(values, rows.size), shape)]
        end

        def compressed(data, indices, indptr, shape)
          shape = checked_shape(shape)
          indices = positions(indices, shape.last, "column")
          parts = [offsets(indptr, shape.first, indices.size), indices, values_for(data, indices.size)]
          rows = Structure.row_numbers(parts)
          is_sorted = rows.size < 2 || ((rows[1..] > rows[..-2]) | (indices[1..] > indices[..-2])).all?
          [shape, is_sorted ? parts : Structure.compress(rows, *parts.drop(1), shape)]
        end

        def nonzero(matrix)
          dense = stored(matrix)
          raise NArray::DimensionError, "Sparse needs two axes, not the shape #{dense.shape}" if dense.ndim != 2

          [dense.shape, Structure.nonzero(dense)]
        end

        def banded(diagonals, shifts, shape)
          check_bands(diagonals, shifts)
          diagonals = diagonals.is_a?(NArray) ? Array.new(shifts.size) { diagonals[_1, false] } : diagonals
          vectors = diagonals.map { stored(_1) }
          shape = checked_shape(shape || ([vectors.first.size + shifts.first.abs] * 2))
          type = vectors.map(&:class).reduce(:upcast)
          bands = vectors.zip(shifts).map { [band(type.cast(_1), shift(_2, shape), shape), _2] }
          [shape, Structure.banded(*bands.sort_by(&:last).transpose, shape)]
        end

        def identity(shape, offset, type)
          raise TypeError, "type: must be a class such as DFloat" unless type.is_a?(Class) && type < Traits::Elements

          shape = checked_shape(shape)
          rows = Structure.crossed(shift(offset, shape), shape)
          offsets = position_type(shape.first).new(shape.first + 1).seq(-rows.first)
          offsets = offsets.clip(0, rows.size) if rows.size < shape.first
          columns = position_type(shape.last).new(rows.size).seq(rows.first + offset)
          [shape, [offsets, columns, stored(type.ones(rows.size))]]
        end

        def checked_shape(shape)
          return shape.dup if (shape in [Integer, Integer]) && shape.min >= 0 && shape.reduce(:*) <= Int64::MAX

          raise ArgumentError, "Sparse needs a shape of two lengths whose product is below 2**63, " \
                               "not #{Native.describe(shape)}"
        end

        def values_for(values, count)
          array = stored(values)
          return (array.ndim.zero? ? Native.broadcast(array, [count]) : array).dup if [[],
                                                                                       [count]].include?(array.shape)

          raise NArray::ShapeError, "Sparse needs #{count} values, not the shape #{array.shape}"
        end

        def shift(offset, (rows, columns)) = whole_number("the diagonal's offset", offset, -rows..columns)

        def index(position, length)
          return position % length if (-length...length).cover?(position)

          raise IndexError, "index #{position} is out of range for length #{length}"
        end

        def chosen(subscript, length)
          raise TypeError, "#{subscript} is no row or column" if subscript.is_a?(Numeric) && !subscript.integer?

          type = position_type(length)
          subscript.is_a?(Integer) ? type[index(subscript, length)] : vector("[]", type.new(length).seq[subscript].dup)
        end

        def promoted(name, other, data) = numeric(name, other).then { data.class.upcast(type_of(_1)).cast(_1) }

        # A matrix whose axes have these lengths, or 1.
        def spread_over(other, shape)
          dense = numeric("Sparse", other).tap { spread("Sparse", _1, shape) }
          dense.ndim == 2 ? dense : dense.reshape(1, dense.size)
        end

        private

        def check_bands(diagonals, shifts)
          are_distinct = shifts.any? && shifts.grep(Integer).uniq == shifts
          count = diagonals.is_a?(NArray) ? diagonals.shape[0] : Array.try_convert(diagonals)&.size
          return if are_distinct && count == shifts.size

          raise ArgumentError, "diags needs a list of diagonals, and a different offset for each, " \
                               "not #{Native.describe(shifts)}"
        end

        def band(values, offset, shape)
          spread("diags", values, [Structure.crossed(offset, shape).size])
          flat(values)
        end

        # Other classes widen to one that has loops.
        def stored(values)
          array = numeric("Sparse", values)
          return type_of(array).cast(array) if STORED.include?(type_of(array))
          return SFloat.cast(array) if array.is_a?(Traits::Inexact)

          if array.is_a?(UInt64) && (array > Int64::MAX).any?
            raise RangeError,
                  "Sparse holds no integer above 2**63 - 1"
          end

          (array.class::ELEMENT_BIT_SIZE < 32 ? Int32 : Int64).cast(array)
        end

        def positions(list, length, name)
          array = vector("Sparse", integers("Sparse", list))
          stray = (array.empty? ? [] : array.minmax).find { !(0...length).cover?(_1) }
          return position_type(length).cast(array).dup unless stray

          raise IndexError, "Sparse: #{name} #{stray} of entry #{array.eq(stray).where[0]} is outside 0...#{length}"
        end

        def offsets(list, rows, count)
          array = vector("Sparse", integers("Sparse", list))
          fits = array.size == rows + 1 && array[0].zero? && array[-1] == count
          return position_type(count).cast(array).dup if fits && (rows.zero? || (array[1..] >= array[..-2]).all?)

          raise ArgumentError, "Sparse: indptr must be #{rows + 1} offsets that ascend from 0 to #{count}"
        end
      end
    end
    private_constant :Creation
  end
end
