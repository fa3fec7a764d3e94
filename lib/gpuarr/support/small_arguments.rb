# frozen_string_literal: true

module Gpuarr
  # Reads small arguments without walking one that is endless, huge or very deep.
  # @api private
  module SmallArguments
    # As many as an array can have axes.
    MOST_COUNTED = 62

    module_function

    # Like +Array()+, for axes and other short lists.
    def list(value)
      return [value] if value.is_a?(Integer)
      return Array(value) unless value in Range | Enumerator

      items = value.first(MOST_COUNTED + 1)
      return items if items.size <= MOST_COUNTED

      raise ArgumentError, "#{Native.describe(value)} counts more than #{MOST_COUNTED} items"
    end

    # The text of a name or a number. Anything else is described, so it matches no choice.
    def word(value) = (value in String | Symbol | Numeric | nil) ? value.to_s : Native.describe(value)
  end
  private_constant :SmallArguments
end
