-- A warehouse as such things grow: no foreign keys, mixed conventions, abbreviations and two languages.
CREATE SCHEMA dw;
CREATE SCHEMA "Billing";
CREATE TYPE dw.triage AS ENUM ('immediate', 'urgent', 'standard');
CREATE TABLE dw.dim_patient (patient_key int, given_name text, surname text, dob date, postcode text, gp_practice text);
COMMENT ON COLUMN dw.dim_patient.dob IS 'Date of birth';
CREATE TABLE dw.dim_clinician (clinician_key int, full_name text, specialty text, hired_on date);
COMMENT ON TABLE dw.dim_clinician IS 'Doctors and nurses';
CREATE TABLE dw.dim_ward (ward_key int, ward_name text, bed_count int, floor int);
CREATE TABLE dw.dim_date (date_key int, calendar_date date, is_holiday bool, fiscal_quarter int);
CREATE TABLE dw.dim_medication (medication_key int, generic_name text, strength_mg numeric, is_controlled bool);
CREATE TABLE dw.dim_diagnosis (diagnosis_key int, icd10_code text, description text);
CREATE TABLE dw.fact_admission (
    admission_key bigint, patient_key int, ward_key int, admit_date_key int, discharge_date_key int,
    diagnosis_key int, priority dw.triage, length_of_stay_days int
);
CREATE TABLE dw.fact_prescription (patient_key int, clinician_key int, medication_key int, date_key int, qty int);
CREATE TABLE dw.fact_lab_result (patient_key int, date_key int, test_name text, measured numeric, is_abnormal bool);
CREATE TABLE dw.appt_no_show (patient_key int, clinician_key int, slot timestamptz, reason text);
COMMENT ON TABLE dw.appt_no_show IS 'Missed appointments';
CREATE TABLE dw.etl_run_log (started timestamptz, job text, rows_loaded int, err_msg text, ward_key text);
CREATE TABLE "Billing"."InsuranceClaims" ("ClaimID" int PRIMARY KEY, "PatientKey" int, "PolicyNumber" text, "ClaimAmt" numeric);
CREATE TABLE "Billing"."InvoiceLines" ("LineID" int PRIMARY KEY, "ClaimID" int, "VATRate" numeric, "NetAmt" numeric);
CREATE TABLE "Billing"."Suppliers" ("SupplierID" int PRIMARY KEY, "CompanyName" text, "IBAN" text, "ContactAddr" text);
CREATE TABLE dw."药品库存" ("药品名称" text, "库存数量" int, "有效期" date);
CREATE TABLE dw.t_bx (je numeric, rq date);
COMMENT ON TABLE dw.t_bx IS '医保报销记录';
