# frozen_string_literal: true

module Gpuarr
  module Traits
    # Arrays in JSON. This is a module so that a program's own definitions, included later, come first.
    module Json
      # The elements as nested Arrays, for Active Support and other encoders. Waits for the device.
      # @return [Array]
      # @example
      #   Int32[[1, 2]].as_json # => [[1, 2]]
      def as_json(...)
        elements = to_a
        elements.respond_to?(:as_json) ? elements.as_json(...) : elements
      end

      # The elements as nested JSON arrays, with the options and errors of +Array#to_json+. Waits for the device.
      # @return [String]
      # @example
      #   require "json"
      #   { weights: SFloat[1, 2] }.to_json # => '{"weights":[1.0,2.0]}'
      def to_json(...) = to_a.to_json(...)
    end
  end
  NArray.include(Traits::Json)
end
