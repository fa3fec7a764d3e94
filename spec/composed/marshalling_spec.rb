# frozen_string_literal: true

module Gpuarr
  RSpec.describe "Marshal" do
    def reloaded(value) = Marshal.load(Marshal.dump(value))

    [Bit, Int8, UInt64, HFloat, BFloat, SFloat, DComplex, RObject].each do |type|
      it "restores a view, an empty array and a scalar of #{type}" do
        [type[[1, 0, 1], [0, 0, 1]].transpose[1.., true], type.zeros(2, 0), type.cast(1)].each do |array|
          expect(reloaded(array)).to be_instance_of(type).and eq(array)
        end
      end
    end

    it "packs bits as Numo does" do
      expect(Bit[1, 0, 0, 0, 0, 0, 0, 1, 1].marshal_dump).to eq([1, [9], 0, "\x81\x01".b])
    end

    it "brings swapped bytes into the host's order" do
      loaded = Int16.allocate.marshal_load([1, [2], 1, [1, 2].pack("s>*")])
      expect([loaded.to_a, loaded.byte_swapped?]).to eq([[1, 2], false])
      expect(reloaded(DComplex[1 + 2i].swap_byte).to_a).to eq([1 + 2i])
      expect(DComplex.allocate.marshal_load([1, [1], 1, [1, 2].pack("d*").reverse]).to_a).to eq([1 + 2i])
    end

    it "leaves the swapped bytes of an inplace array as they are" do
      swapped = Int16[1].swap_byte.inplace!
      expect([reloaded(swapped).to_a, swapped.to_a, swapped.byte_swapped?]).to eq([[1], [256], true])
    end

    it "refuses a bad payload, and leaves the array as it was" do
      array = UInt8[7, 8]
      [nil, [], [2, [1], 0, "a"], [1, 1, 0, "a"], [1, [-1], 0, "a"], [1, [1.0], 0, "a"], [1, [1], 2, "a"],
       [1, [1], nil, "a"], [1, [2], 0, "a"], [1, [1], 0, "ab"], [1, [2**50], 0, "a"], [1, [1] * 99, 0, "a"],
       [1, [1], 0, "a", 0]].each do |payload|
        expect { array.marshal_load(payload) }.to raise_error(ArgumentError), payload.inspect
      end
      expect { array.marshal_load([1, [1], 0, [1]]) }.to raise_error(TypeError)
      expect(array.to_a).to eq([7, 8])
    end

    it "never takes bytes for objects" do
      expect { RObject.allocate.marshal_load([1, [1], 0, "12345678"]) }.to raise_error(ArgumentError)
    end

    it "refuses a frozen receiver" do
      expect { UInt8[1].freeze.marshal_load([1, [1], 0, "a"]) }.to raise_error(RuntimeError, /frozen/)
    end
  end
end
