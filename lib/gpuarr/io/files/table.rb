# frozen_string_literal: true

require_relative "table_options"

module Gpuarr
  module Files
    # Turns tables into arrays and back, around the native reader and writer.
    # @api private
    module Table
      SEPARATORS = { csv: ",", tsv: "\t" }.freeze

      class << self
        # A matrix, or a Hash of columns. Yields each warning.
        def read(io, start, options, &)
          arrays, warnings = Native.load_table(io, start, options)
          warnings.each(&)
          named = arrays.to_h do |name, shape, values|
            [name, values.is_a?(Array) ? RObject.__send__(:__holding, shape, values) : values]
          end
          named.fetch(nil, named)
        end

        # What the writer takes: the names or the length of a row, and the cells of each array.
        def encoded(arrays, named)
          arrays.each do |name, array|
            next if array.ndim == 1 || (array.ndim == 2 && !named)

            raise ArgumentError, "column #{name.inspect} must have one axis, not the shape #{array.shape}" if named

            raise ArgumentError, "a table has one or two axes, not the shape #{array.shape}"
          end
          [named ? arrays.keys : arrays.values.first.shape.fetch(1, 1), arrays.values.map { cells(_1) }]
        end

        private

        def cells(array)
          return array unless array.is_a?(RObject)

          array.__send__(:__elements).map do |object|
            text = object.to_s
            [Encoding::UTF_8, Encoding::BINARY].include?(text.encoding) ? text : text.encode(Encoding::UTF_8)
          end
        end
      end
    end
  end
end
