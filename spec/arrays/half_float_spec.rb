# frozen_string_literal: true

RSpec.describe "Half floats" do
  {
    Gpuarr::HFloat => { tenth: 0.0999755859375, max: 65_504.0, one: "003c" },
    Gpuarr::BFloat => { tenth: 0.10009765625, max: 3.3895313892515355e+38, one: "803f" }
  }.each do |type, facts|
    describe type do
      it "rounds each element to its own precision" do
        expect(type[0.1].to_a).to eq [facts[:tenth]]
        expect(type[1, 1 + type::EPSILON / 2, 1 + type::EPSILON].to_a).to eq [1, 1, 1 + type::EPSILON]
      end

      it "overflows past MAX" do
        expect(type::MAX).to eq facts[:max]
        expect((type[type::MAX] * 2).to_a).to eq [Float::INFINITY]
      end

      it "takes two bytes per element" do
        expect(type[1].to_binary.unpack1("H*")).to eq facts[:one]
        expect(type.from_binary([facts[:one]].pack("H*")).to_a).to eq [1]
      end

      it "keeps its class beside Ruby numbers and integer arrays, and yields to wider floats" do
        a = type[1, 2]
        expect([a + 1, a * 0.5, 2 - a, a + Gpuarr::Int64[1], Gpuarr::NMath.sqrt(a)]).to all be_instance_of(type)
        expect([a + Gpuarr::SFloat[1], a + Gpuarr::DFloat[1], a * 1i].map(&:class))
          .to eq [Gpuarr::SFloat, Gpuarr::DFloat, Gpuarr::SComplex]
      end

      it "accumulates in 32 bits" do
        ones = type.ones(4096)
        expect([ones.sum, ones.mean, ones.dot(ones), ones.cumsum[-1]]).to eq [4096, 1, 4096, 4096]
        expect(type.ones(2, 4096).dot(type.ones(4096, 2)).to_a).to eq [[4096] * 2] * 2
      end

      it "compares and sorts" do
        a = type[3, -1, 2]
        expect([(a > 1).to_a, a.sort.to_a, a.argmin, a.minmax]).to eq [[1, 0, 1], [-1, 2, 3], 1, [-1, 3]]
      end
    end
  end

  it "meet each other in SFloat" do
    expect(Gpuarr::HFloat[1] + Gpuarr::BFloat[1]).to be_instance_of Gpuarr::SFloat
  end
end
