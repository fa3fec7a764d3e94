# frozen_string_literal: true

module Gpuarr
  module Files
    # Checks the options for loading a table, and puts them as the native reader takes them.
    # @api private
    module TableOptions
      class << self
        def of(format, only:, max_bytes:, type: nil, header: nil, footer: nil, separator: nil, decimal: nil,
               encoding: nil)
          refuse(:footer, "a count of rows", footer) unless footer.nil? || count?(footer)
          refuse(:decimal, '"." or ","', decimal) unless [nil, ".", ","].include?(decimal)
          { tabs: format == :tsv, only: only && keys(only), max_bytes:, footer:, decimal: decimal&.ord,
            separator: separator && byte(separator), encoding: encoding&.to_s, **types(type), **heading(header) }
        end

        private

        def refuse(option, expected, value)
          raise ArgumentError, "#{option}: takes #{expected}, not #{Native.describe(value)}"
        end

        def count?(value) = value.is_a?(Integer) && value.between?(0, 2**48)

        def byte(separator)
          return separator.ord if separator.is_a?(String) && separator.b.match?(/\A[[\x01-\x7f]&&[^"\r\n[:alnum:]]]\z/n)

          refuse(:separator, "one ASCII character, other than a letter, a digit, a quote or a line end", separator)
        end

        def keys(only) = SmallArguments.list(only).map { key(_1) }

        def key(column)
          return Files.name_of(column) unless column.is_a?(Integer)

          count?(column) ? column : raise(ArgumentError, "the position of a column counts from 0, not #{column}")
        end

        def types(type)
          return { type: type && kind(type) } unless type.is_a?(Hash)

          { types: type.map { |column, chosen| [key(column), kind(chosen)] } }
        end

        def kind(type)
          return :text if type == RObject
          return type if type.is_a?(Class) && type < Traits::Elements && ![SComplex, DComplex].include?(type)

          refuse(:type, "a real class such as Gpuarr::DFloat, Gpuarr::RObject for text, or a Hash of them", type)
        end

        def heading(header)
          case header
          when nil, true, false then { has_header: header }
          when Array then { names: names(header) }
          else { lines: lines(header) }
          end
        end

        def names(header)
          names = header.map { Files.name_of(_1) }
          names.any? && names.uniq == names ? names : refuse(:header, "a different name for each column", header)
        end

        def lines(header)
          range = header.is_a?(Range) ? header : header..header if header.is_a?(Range) || header.is_a?(Integer)
          return range.minmax if range && count?(range.begin) && count?(range.end) && range.min&.positive?

          refuse(:header, "true, false, a line from 1 on, a Range of lines, or an Array of names", header)
        end
      end
    end
  end
end
