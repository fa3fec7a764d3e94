# frozen_string_literal: true

module Gpuarr
  module Extras
    # Finds values in a table of another class, by their exact values. The engine searches within one class, and none
    # holds both 64-bit integers and floats, or both UInt64 and a signed class.
    module Lookup
      extend Operands

      class << self
        # Two arrays in a class in which they compare truly, or nil. The smaller one gives way if none of its values
        # changes.
        def comparable(first, second)
          return [first, second] if first.instance_of?(second.class)

          small, large = first.size < second.size ? [first, second] : [second, first]
          type = type_of(large)
          common = common_type(type_of(small), type)
          rounds = common == DFloat && (ExactValues.long?(first) || ExactValues.long?(second))
          fits = (type != common || rounds) && small.ne(type.cast(small)).none?
          [first, second].map { (fits ? type : common).cast(_1) } unless rounds && !fits && ExactValues.huge?(small)
        end

        # Where each value goes in a sorted vector.
        def positions(name, sorted, values, side)
          array = real(name, values) unless unheld?(values, sorted)
          pair = array && comparable(sorted, array)
          return Native.search(*pair, side, nil) if pair

          near = neighbours(name, array || values, type_of(sorted))
          goes_before = side == :left ? near >= (array || values) : near > (array || values)
          Gpuarr.where(goes_before, *%i[left right].map { Native.search(sorted, near, _1, nil) })
        end

        # An array, and as a vector of the same class those candidates that may equal its elements.
        def candidates(name, array, values)
          others = flat(ordered(name, values)) unless unheld?(values, array)
          pair = others && comparable(array, others)
          return pair if pair

          near = neighbours(name, others || values, type_of(array))
          [array, flat(near)[flat(near.eq(others || values))]]
        end

        private

        # Whether Ruby's numbers would change in becoming an array, by enough to matter beside +array+.
        def unheld?(values, array)
          return false unless ExactValues.long?(array) && (values.is_a?(Array) || values.is_a?(Integer))

          numbers = [values].flatten
          numbers.any? { _1.is_a?(Integer) && _1.abs > ExactValues::DENSE } &&
            !numbers.all? { _1.is_a?(Integer) && _1.between?(array.class::MIN, array.class::MAX) }
        end

        # For each value, one of +type+ with no other between the two. NaN sorts last.
        def neighbours(name, values, type)
          type.cast(type < Traits::Integers ? real(name, ExactValues.saturated(type, values, type::MAX)) : values)
        end
      end
    end
  end
end
