# frozen_string_literal: true

module Gpuarr
  module Traits
    module Elements
      # Yields each element in row-major order, as it is when its turn comes.
      # @return [self, Enumerator]
      def each(&) = block_given? ? Native.each(self, false, &) : enum_for(:each) { size }

      # Yields each element, and its index on every axis.
      # @return [self, Enumerator]
      def each_with_index(&) = block_given? ? Native.each(self, true, &) : enum_for(:each_with_index) { size }
    end

    module Numbers
      # An array of this class and shape, of what the block gives for each element. The block runs in Ruby, so
      # whole-array operations are much faster. An array flagged +inplace+ takes each result at once, so the block
      # can read the earlier ones.
      # @return [NArray, Enumerator]
      def map(&) = block_given? ? Native.map(self, false, &) : enum_for(:map) { size }

      # Like {#map}, but also yields the element's index on every axis.
      # @return [NArray, Enumerator]
      def map_with_index(&) = block_given? ? Native.map(self, true, &) : enum_for(:map_with_index) { size }
    end
  end
end
