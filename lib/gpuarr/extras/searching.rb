# frozen_string_literal: true

module Gpuarr
  module Extras
    # What looks each element up in a sorted table.
    module Searching
      extend Operands

      # Enough searches to pay for counting the distinct entries of a table.
      MANY = 2**16

      class << self
        def searchsorted(sorted, values, side)
          sorted = vector("searchsorted", real("searchsorted", sorted))
          Lookup.positions("searchsorted", sorted, values, choice("side", side, %i[left right])).extract
        end

        def isin(array, candidates, invert)
          candidates = candidates.to_a if candidates.respond_to?(:subset?)
          array, candidates = Lookup.candidates("isin", ordered("isin", array), candidates)
          return Bit.new(array.shape).fill(invert ? 1 : 0) if array.empty? || candidates.empty?

          # Integers often repeat, and each repeat would lengthen every search.
          repeating = candidates.is_a?(Traits::Integers) && array.size > MANY
          found = Native.search(repeating ? Unique.of(candidates, nil, {}) : candidates.sort, array, :member, nil)
          invert ? ~found : found
        end
      end
    end
  end
end
