# frozen_string_literal: true

module Gpuarr
  class RObject < NArray
    # Reads nested Ruby Arrays of objects.
    # @api private
    module Literal
      module_function

      # The leaves in row-major order, with each level cut or padded with 0 to its length.
      def flatten(nested, lengths)
        return [] if lengths.include?(0)

        lengths.reduce([nested]) do |level, length|
          level.flat_map do |item|
            row = row(item).first(length)
            row.fill(0, row.size...length)
          end
        end
      end

      def row(item)
        item = NArray.__send__(:__adopt_numo, item) || item
        case item
        when Array then item.flat_map { |part| members(part) }
        when NArray then item.to_a
        else [item]
        end
      end

      def members(part)
        case part
        when Range, Enumerator::ArithmeticSequence then counted(part)
        when NArray then [part.extract]
        else [part]
        end
      end

      def counted(range)
        return DFloat[range].to_a unless range.begin.is_a?(Integer) && range.end.is_a?(Integer)

        range.map { |number| as_numo_counts(number) }
      end

      # Numo counts through a range in Floats, and division shows it. What a Float would round is left exact.
      def as_numo_counts(number) = number.is_a?(Integer) && number.bit_length <= Float::MANT_DIG ? number.to_f : number
    end
    private_constant :Literal
  end
end
