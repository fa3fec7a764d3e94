# frozen_string_literal: true

module Gpuarr
  RSpec.describe NArray, "with arguments that the recorded cases lack" do
    it "repeats by the bits of a mask" do
      expect(DFloat[3, 4, 5].repeat(Bit[1, 0, 1]).to_a).to eq [3, 5]
    end

    it "gives an infinite quotient in divmod by 0" do
      infinity = Float::INFINITY
      quotient, remainder = DFloat[3, -3, 7].divmod([0, 0, 2])
      expect([quotient.to_a, remainder.isnan.to_a]).to eq [[infinity, -infinity, 3], [1, 1, 0]]
      expect(SFloat[3].divmod(0).first).to be_a(SFloat).and eq [infinity]
    end

    it "does not overwrite flagged bits that it compares with numbers" do
      bits = Bit[1, 1]
      expect([Int32[1, 5].eq(bits.inplace).to_a, bits.to_a]).to eq [[1, 0], [1, 1]]
    end
  end
end
