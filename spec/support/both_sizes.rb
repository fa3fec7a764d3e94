# frozen_string_literal: true

# Runs an example in every fusion mode, on both sides of the paths for small arrays.
module BothSizes
  # The block takes a number of repeats: one, and then enough for any array to be a large one.
  def at_both_sizes(name, &body)
    [1, 1500].product(EngineHelpers.fusion_modes) do |repeats, fusion|
      it("#{name} (x#{repeats}, fusion #{fusion})", fusion:, body:) { instance_exec(repeats, &_1.metadata[:body]) }
    end
  end
end
