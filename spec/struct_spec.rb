# frozen_string_literal: true

module Gpuarr
  RSpec.describe Struct do
    let(:particle) do
      Struct.new do
        int8 :kind
        dfloat :position, [2]
        int16 :charge
      end
    end
    let(:records) { [[1, [0.5, 1.5], -1], [2, [2.5, 3.5], 0], [3, [4.5, 5.5], 300]] }
    let(:table) { particle.cast(records) }

    it "packs records with no padding, both ways" do
      bytes = records.map { |record| record.flatten.pack("cd2s") }.join
      expect(table.to_binary).to eq(bytes)
      expect(particle.from_binary(bytes).to_a).to eq(records)
      expect(table.byte_size).to eq(57)
    end

    it "computes on a misaligned field, and writes through it" do
      fusion_modes.each do |mode|
        with_fusion(mode) do
          table = particle.cast(records)
          table.position.inplace * table.kind[true, :new]
          expect(table.to_a).to eq([[1, [0.5, 1.5], -1], [2, [5.0, 7.0], 0], [3, [13.5, 16.5], 300]])
          expect(table.position.sum(axis: 0).to_a).to eq([19.0, 25.0])
        end
      end
    end

    it "has fields in every kind of view" do
      table[table.charge.ne(0)].kind = 9
      table.reverse[0].position = [7, 8]
      expect(table[[2, 0]].to_a).to eq([[9, [7.0, 8.0], 300], [9, [0.5, 1.5], -1]])
      expect(table.tile(2, 1).transpose.flatten.charge.to_a).to eq([-1, -1, 0, 0, 300, 300])
    end

    it "gives numbers from one record" do
      expect([table[1].shape, table[1].kind, table[1].position.to_a]).to eq([[], 2, [2.5, 3.5]])
    end

    it "stores records, even overlapping ones" do
      table[1..] = table[0..1]
      table[0] = [7, [8, 9], 10]
      expect(table.to_a).to eq([[7, [8.0, 9.0], 10], *records.first(2)])
    end

    it "nests" do
      inner = particle
      pair = Struct.new do
        uint8 :id
        add_type inner, :members, [2]
      end
      pairs = pair[[7, records.first(2)], [8, records.last(2)]]
      pairs.members.charge += 1
      expect(pairs.members.position.shape).to eq([2, 2, 2])
      expect(pairs[1].to_a).to eq([[8, [[2, [2.5, 3.5], 1], [3, [4.5, 5.5], 301]]]])
      expect(pairs).to eq(pairs.dup)
    end

    it "starts as zeros around the first write, and cannot be read before it" do
      fresh = particle.new(2)
      expect { fresh.to_a }.to raise_error(RuntimeError)
      fresh[1].kind = 5
      expect(fresh.to_a).to eq([[0, [0.0, 0.0], 0], [5, [0.0, 0.0], 0]])
    end

    it "copies, reshapes and joins" do
      column = table.reshape(nil, 1)
      column.kind = 0
      expect(column.position.shape).to eq([3, 1, 2])
      expect(table.concatenate(table[[0]]).to_a).to eq([*records, records.first])
      expect([table == table.dup, table == column.flatten]).to eq([true, false])
    end

    it "is freed, but not through a view" do
      table[0..1].free
      expect(table.to_a).to eq(records)
      expect(table.free).to be(table)
      expect { table.to_a }.to raise_error(RuntimeError, /never filled/)
    end

    it "prints its fields" do
      expect(table[0..0].inspect).to end_with("(view)#shape=[1]\n[[kind: 1, position: [0.5, 1.5], charge: -1]]")
    end

    it "is saved by Marshal once it has a name" do
      stub_const("Particle", particle)
      expect(Marshal.load(Marshal.dump(table.reverse)).to_a).to eq(records.reverse)
    end

    it "refuses writes to the fields of a frozen array" do
      older = table.kind
      table.freeze
      expect { table.charge = 1 }.to raise_error(RuntimeError, /frozen/)
      expect { older.fill(1) }.to raise_error(RuntimeError, /frozen/)
    end

    it "refuses records that do not fit, and stays as it was" do
      [[[1, [2, 3]]], [[1, [2, 3], 4], [1, [2], 4]], [[1, [2, 3], [4, 5]]]].each do |misfit|
        expect { table.store(misfit) }.to raise_error(NArray::ShapeError)
      end
      expect { table.store(Int8[1]) }.to raise_error(NArray::CastError)
      expect { Int8.cast(table) }.to raise_error(NArray::CastError)
      expect { table[0].to_f }.to raise_error(TypeError)
      expect(table.to_a).to eq(records)
    end

    it "knows its fields" do
      expect(table).to respond_to(:kind, :kind=)
      expect { table.mass }.to raise_error(NoMethodError)
      expect { table.field(:mass) }.to raise_error(TypeError, /no field :mass/)
      expect { table.field(3) }.to raise_error(IndexError)
    end

    it "refuses a bad definition" do
      expect { Struct.new { 2.times { int8 :a } } }.to raise_error(ArgumentError, /twice/)
      expect { Struct.new { add_type RObject, :a } }.to raise_error(TypeError)
      expect { particle.int8 :late }.to raise_error(ArgumentError, /block/)
    end
  end
end
